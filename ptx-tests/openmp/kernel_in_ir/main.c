// Launches the kernels of kernels.ll as flang's host code would. All threads run
// one in flang's mode without a loop, and an unknown mode aborts.
// RUN:
// RUN: unknown-mode
// STOPS: devicertl: unknown execution mode
// SINCE: 21
// UNTIL: 22
#include "../launch.h"
#include <stdint.h>

enum { THREADS = 40 };

#pragma omp begin declare target
void visit(int *count) { fetch_add(count, 1); }
#pragma omp end declare target

/* libomptarget's record of a kernel, and its arguments for a launch. */
typedef struct {
  uint64_t reserved;
  uint16_t version, kind;
  uint32_t flags;
  const void *key;
  const char *name;
  uint64_t size, data;
  void *auxiliary;
} Entry;

typedef struct {
  uint32_t version, count;
  void **bases, **pointers;
  int64_t *sizes, *map_types;
  void *names, *mappers;
  uint64_t trips, flags;
  uint32_t teams[3], threads[3], dynamic_shared;
} Arguments;

int __tgt_target_kernel(void *, int64_t, int, int, const void *, Arguments *);

#define KERNEL(name)                                                           \
  __attribute__((used, section("llvm_offload_entries"), aligned(8)))           \
  static const Entry name = {0, 1, 1, 0, &name, #name}
KERNEL(no_loop);
KERNEL(unknown_mode);

static int run(const Entry *kernel) {
  enum { TO_AND_FROM_AS_PARAMETER = 0x23 };
  int count = 0;
  void *pointer = &count;
  int64_t size = sizeof count, map_type = TO_AND_FROM_AS_PARAMETER;
  Arguments arguments = {3, 1, &pointer, &pointer, &size, &map_type,
                         .trips = THREADS, .teams = {1}, .threads = {THREADS}};
  expect(kernel->name, -1, 0,
         __tgt_target_kernel(NULL, -1, 1, THREADS, kernel->key, &arguments));
  return count;
}

int main(int argc, char **argv) {
  int host = 0;
#pragma omp target map(tofrom : host)
  NOTE_HOST(host);
  expect("threads that ran", 0, THREADS, run(argc > 1 ? &unknown_mode : &no_loop));
  return finish(host);
}
