// What the checker's programs share.
//
// Each scenario is a function with a planted fault, which its argument `fixed` repairs. The program
// runs it as `program SCENARIO faulty` or `program SCENARIO fixed`.
#ifndef TWINS_H
#define TWINS_H

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PRAGMA(...) _Pragma(#__VA_ARGS__)
// A kernel without the OpenMP runtime, in which the scenario alone decides what orders what.
#define KERNEL(blocks, threads, ...) PRAGMA(omp target teams ompx_bare num_teams(blocks) thread_limit(threads) __VA_ARGS__)

#ifdef __NVPTX__
#define ON_DEVICE 1
#else
#define ON_DEVICE 0
#endif
// The host must see the operands too, so that both sides capture the same variables.
#define PTX(text, outputs, ...) ({ if (ON_DEVICE) asm volatile(text : outputs : __VA_ARGS__ : "memory"); else abort(); })
#define STATEMENT(text) PTX(text, )
#define VALUE(text, ...) ({ int value_ = 0; PTX(text, "=r"(value_), __VA_ARGS__); value_; })

#define THREAD VALUE("mov.u32 %0, %%tid.x;")
#define BLOCK VALUE("mov.u32 %0, %%ctaid.x;")
#define BARRIER() STATEMENT("bar.sync 0;")
#define FENCE(scope) STATEMENT("fence.acq_rel." scope ";")
// `how` is an order and a scope, such as "relaxed.gpu".
#define FETCH_ADD(how, address, amount) VALUE("atom." how ".add.u32 %0, [%1], %2;", "l"(address), "r"(amount))
#define LOAD(how, address) VALUE("ld." how ".u32 %0, [%1];", "l"(address))
#define STORE(how, address, value) PTX("st." how ".u32 [%0], %1;", , "l"(address), "r"(value))
#define SHUFFLE(value, lane, mask) VALUE("shfl.sync.idx.b32 %0, %1, %2, 31, %3;", "r"(value), "r"(lane), "r"(mask))
// A pointer that the optimizer knows nothing about, so that the access through it stays.
#define OPAQUE(pointer) ({ void *pointer_ = (void *)(pointer); PTX("", "+l"(pointer_)); pointer_; })

// 64 words of shared memory.
#define tile shared_tile()
__attribute__((noinline, unused)) static int *shared_tile(void) {
  int *words = NULL;
  PTX("{ .shared .align 8 .b8 words[256]; cvta.shared.u64 %0, words; }", "=l"(words));
  return words;
}

#define EXPECT(condition)                                                      \
  do {                                                                         \
    if (!(condition)) {                                                        \
      printf("wrong result: %s\n", #condition);                                \
      exit(1);                                                                 \
    }                                                                          \
  } while (0)

#define MOST_SCENARIOS 32
static struct {
  const char *name;
  void (*run)(int fixed);
} scenarios[MOST_SCENARIOS];
static int scenario_count;

#define SCENARIO(title)                                                        \
  static void title(int fixed);                                                \
  __attribute__((constructor)) static void add_##title(void) {                 \
    scenarios[scenario_count].name = #title;                                   \
    scenarios[scenario_count++].run = title;                                   \
  }                                                                            \
  static void title(int fixed)

int main(int count, char **arguments) {
  for (int i = 0; count == 3 && i < scenario_count; i++) {
    if (!strcmp(arguments[1], scenarios[i].name)) {
      scenarios[i].run(!strcmp(arguments[2], "fixed"));
      return 0;
    }
  }
  fprintf(stderr, "usage: %s SCENARIO faulty|fixed\n", arguments[0]);
  return 2;
}

#endif
