// One construct reducing items of 1, 2, 4 and 8 bytes with nine operators;
// narrow items must keep their sign and must not disturb their neighbours.
#include "check.h"
#include <stdbool.h>

#define N 251
#define STEP(i)                                                                \
  do {                                                                         \
    signed char c = (signed char)(-3 - (i) % 100);                             \
    short s = (short)(200 + ((i) * 37) % 991);                                 \
    top = c > top ? c : top;                                                   \
    low = s < low ? s : low;                                                   \
    parity ^= (unsigned char)((i) * 29 + 1);                                   \
    all = all && (i) != N - 1;                                                 \
    any = any || (i) == 140;                                                   \
    keep &= (unsigned short)~(1u << ((i) % 11));                               \
    bits |= 1ULL << (20 + (i) % 41);                                           \
    product *= 2u * (i) + 1u;                                                  \
    halves += 0.5f * (i);                                                      \
  } while (0)
#define DECLARE                                                                \
  signed char top = -120;                                                      \
  short low = 30000;                                                           \
  unsigned char parity = 0x5a;                                                 \
  bool all = true, any = false;                                                \
  unsigned short keep = 0xbfff;                                                \
  unsigned long long bits = 2;                                                 \
  unsigned product = 3;                                                        \
  float halves = 1.0f
#define RESULTS                                                                \
  {top, low, parity, all, any, keep, (long long)bits, product,                 \
   (long long)(2 * halves)}

static void compare(const long long *actual) {
  DECLARE;
  for (int i = 0; i < N; i++)
    STEP(i);
  long long expected[] = RESULTS;
  for (int k = 0; k < 9; k++)
    expect("reduction item", k, expected[k], actual[k]);
}

int main(void) {
  int host = 0;
  DECLARE;
#pragma omp target teams distribute parallel for num_teams(3) thread_limit(45) \
    reduction(max : top) reduction(min : low) reduction(^ : parity)            \
    reduction(&& : all) reduction(|| : any) reduction(& : keep)                \
    reduction(| : bits) reduction(* : product) reduction(+ : halves)           \
    map(tofrom : host)
  for (int i = 0; i < N; i++) {
    NOTE_HOST(host);
    STEP(i);
  }
  long long actual[] = RESULTS;
  compare(actual);
  return finish(host);
}
