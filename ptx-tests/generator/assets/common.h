// What generated kernels use. Without OpenMP they compute the same cells, on one thread.
#pragma once
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#ifdef _OPENMP
#include <omp.h>
#define UNLESS(holds) if (!(holds))
#define POSITION (omp_get_thread_num() + 1024 * omp_get_level())
#else
#define UNLESS(holds) if (0)
#define POSITION 0
#define omp_get_team_num() 0
#define omp_set_num_threads(threads)
#define omp_set_schedule(kind, chunk)
#endif

#ifdef __cplusplus
#define C_LINKAGE extern "C"
#else
#define C_LINKAGE
#endif

// GCC builds the files of the shared libraries into the program.
#ifdef __clang__
#define HIDDEN __attribute__((visibility("hidden")))
#else
#define HIDDEN static
#endif

typedef unsigned u32;
typedef unsigned long u64;
typedef struct { u64 sum; u32 most, bits; } Tally;
typedef struct { float x, y, z; } Vector;
typedef struct { unsigned char byte[7]; } Odd;
typedef struct { u64 word[6]; } Wide;
typedef struct __attribute__((aligned(64))) { u32 word[2]; } Aligned;

#include "pointers.h"

#pragma omp declare target
static inline u32 mix(u32 a, u32 b) {
  a = (a + 0x9e3779b9u * b) * 0x85ebca6bu + 1;
  return a ^ a >> 13;
}
static inline u32 fold(u64 wide) { return mix(wide, wide >> 32); }
// Does nothing, but the object's address has now been taken.
static inline void look_at(const void *object) {}
static inline Tally tally(u32 value) {
  Tally one = {value, value, value};
  return one;
}
static inline Tally join_tallies(Tally a, Tally b) {
  Tally both = {a.sum + b.sum, a.most > b.most ? a.most : b.most, a.bits ^ b.bits};
  return both;
}
static inline Vector add_vectors(Vector a, Vector b) {
  Vector sum = {a.x + b.x, a.y + b.y, a.z + b.z};
  return sum;
}
static inline void add_odd(Odd *to, const Odd *from) {
  for (int i = 0; i < 7; i++) to->byte[i] += from->byte[i];
}
static inline void add_wide(Wide *to, Wide from) {
  for (int i = 0; i < 6; i++) to->word[i] += from.word[i];
}
static inline u32 weigh_tally(Tally t) { return mix(mix(t.sum ^ t.sum >> 32, t.most), t.bits); }
static inline u32 weigh_vector(Vector v) { return mix(mix(v.x, v.y), v.z); }
static inline u32 weigh_bytes(const void *object, int size) {
  u32 weight = 0;
  for (int i = 0; i < size; i++) weight = mix(weight, ((const unsigned char *)object)[i]);
  return weight;
}
// The callee changes its copy, which the caller must not see.
__attribute__((noinline, unused)) static u32 spoil_wide(Wide w, u32 key) {
  w.word[key % 6] ^= key;
  return w.word[(key >> 4) % 6];
}
__attribute__((noinline, unused)) static void fill(u32 *words, int count, u32 key) {
  for (int i = 0; i < count; i++) words[i] = key + i;
}
#pragma omp end declare target

#pragma omp declare reduction(join : Tally : omp_out = join_tallies(omp_out, omp_in)) initializer(omp_priv = {0})
#pragma omp declare reduction(join : Vector : omp_out = add_vectors(omp_out, omp_in)) initializer(omp_priv = {0})
#pragma omp declare reduction(join : Odd : add_odd(&omp_out, &omp_in)) initializer(omp_priv = {0})
#pragma omp declare reduction(join : Wide : add_wide(&omp_out, omp_in)) initializer(omp_priv = {0})
#pragma omp declare reduction(join : Aligned : (omp_out.word[0] += omp_in.word[0], omp_out.word[1] += omp_in.word[1])) \
    initializer(omp_priv = {0})

#ifdef __cplusplus
#pragma omp declare target
// A copy of its bytes would point into the original, which reads as a different value.
struct Box {
  u32 content;
  const u32 *own;
  Box(u32 content = 0) : content(content), own(&this->content) {}
  Box(const Box &other) : Box(other.content) {}
  Box &operator=(const Box &other) { return content = other.content, *this; }
  u32 get() const { return own == &content ? content : ~content; }
};
inline u32 unbox(Box box) { return box.get(); }

// Its words are in the object itself, as those of a short string are.
struct Buffer {
  u32 own[3] = {}, *words = own;
  Buffer() = default;
  Buffer(const Buffer &) = delete;
  void add(const Buffer &other) {
    for (int i = 0; i < 3; i++) words[i] += other.words[i];
  }
};

struct Increment {
  void operator()(u32 *cell) const { ++*cell; }
};
// Increments its cell once, however often it is moved.
struct Owner {
  u32 *cell;
  explicit Owner(u32 *cell) : cell(cell) {}
  Owner(Owner &&other) : cell(other.cell) { other.cell = 0; }
  ~Owner() {
    if (cell) ++*cell;
  }
};

template <class T, int N> struct Array {
  T item[N];
  T &operator[](u32 index) { return item[index % N]; }
  T operator[](u32 index) const { return item[index % N]; }
  Array &operator+=(Array other) {
    for (int i = 0; i < N; i++) item[i] += other.item[i];
    return *this;
  }
};
typedef Array<unsigned short, 5> Shorts;

// Adds to a cell when its scope ends, once.
struct Farewell {
  u32 *cell, value;
  ~Farewell() { *cell += value; }
};

struct Shape {
  virtual u32 area(u32 scale) const = 0;
};
template <int SIDES> struct Polygon : Shape {
  u32 side;
  explicit Polygon(u32 side) : side(side) {}
  u32 area(u32 scale) const override { return side * SIDES + scale; }
};

template <class Body> void invoke(Body body) { body(); }
template <class Index, class Body> void among_threads(Index count, const Body &body) {
#pragma omp parallel for
  for (Index i = 0; i < count; i++) body(i);
}
template <class Index, class Body> void shared_out(Index count, Body body) {
#pragma omp for
  for (Index i = 0; i < count; i++) body(i);
}
#pragma omp end declare target

#pragma omp declare reduction(join : Shorts : omp_out += omp_in) initializer(omp_priv = {0})
#pragma omp declare reduction(join : Buffer : omp_out.add(omp_in))
#pragma omp declare reduction(join : Box : omp_out = Box(omp_out.get() + omp_in.get()))

// GCC 12 crashes on a target region that copies a lambda, so it gets the loops without one.
template <class Index, class Body> void on_all_threads(Index count, Body body) {
#ifdef __clang__
#pragma omp target teams distribute parallel for map(to : body)
#else
#pragma omp parallel for
#endif
  for (Index i = 0; i < count; i++) body(i);
}
template <class Index, class Body> void on_each_team(Index count, Body body) {
#ifdef __clang__
#pragma omp target teams distribute firstprivate(body)
#endif
  for (Index i = 0; i < count; i++) body(i);
}
#endif
