// The forms in which generated code keeps a pointer.
#pragma once
#pragma omp declare target
typedef union { double number; u64 bits; u32 *pointer; } Slot;
typedef struct { int length; u32 *pointer; } View;
// It lies in cells, which have another type.
typedef struct __attribute__((may_alias)) { u32 *pointer; } Overlay;

static inline Slot slot_of(u32 *pointer, int is_number) {
  Slot slot;
  if (is_number) slot.number = 1.5;
  else slot.pointer = pointer;
  return slot;
}
static inline double double_of(u32 *pointer) { return slot_of(pointer, 0).number; }
static inline u32 *pointer_in_double(double number) {
  Slot slot = {number};
  return slot.pointer;
}
static inline u32 *pointer_in_bytes(const void *bytes) {
  u32 *pointer;
  memcpy(&pointer, bytes, sizeof pointer);
  return pointer;
}
#define COPY_IN_PIECES(to, from, piece) \
  for (size_t done = 0; done < sizeof(from); done += piece) memcpy((char *)&to + done, (char *)&from + done, piece)
// Three cells always hold an aligned pointer.
static inline Overlay *overlay(u32 *cells) { return (Overlay *)(cells + (u64)cells / 4 % 2); }
static inline void keep_in_cells(u32 *cells, u32 *pointer) { overlay(cells)->pointer = pointer; }
static inline u32 *pointer_in_cells(u32 *cells) { return overlay(cells)->pointer; }

#ifdef __cplusplus
// Keeps the distance from itself to its target, as pointers in relocatable memory do.
class Offset {
  u64 distance;

public:
  void operator=(u32 *target) { distance = (u64)target - (u64)this; }
  u32 *get() const { return (u32 *)((u64)this + distance); }
};
struct KeepAlive {
  void operator()(u32 *) const {}
};
#endif
#pragma omp end declare target
