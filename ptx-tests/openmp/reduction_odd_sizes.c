// Reductions of variables whose size or alignment is no multiple of a word, and
// of a team's array that fills most of shared memory.
// COMPILER: cc
// SINCE: 21
#include "check.h"

typedef struct {
  float x, y, z;
} Vector;
typedef struct {
  long sum, count;
} Pair;
typedef struct {
  char low, middle, high;
} Bytes;

#pragma omp declare reduction(+ : Vector : omp_out = (Vector){                 \
          omp_out.x + omp_in.x, omp_out.y + omp_in.y, omp_out.z + omp_in.z})   \
    initializer(omp_priv = {0})
#pragma omp declare reduction(+ : Pair : omp_out = (Pair){                     \
          omp_out.sum + omp_in.sum, omp_out.count + omp_in.count})             \
    initializer(omp_priv = {0})
#pragma omp declare reduction(^ : Bytes : omp_out = (Bytes){                   \
          omp_out.low ^ omp_in.low, omp_out.middle ^ omp_in.middle,            \
              omp_out.high ^ omp_in.high}) initializer(omp_priv = {0})

int main(void) {
  int host = 0;
  short thirds[3] = {0};
  Bytes parity = {0};
#pragma omp target parallel for reduction(+ : thirds) reduction(^ : parity) map(host)
  for (int i = 0; i < 90; i++) {
    NOTE_HOST(host);
    thirds[i % 3]++;
    parity.high ^= i;
  }
  for (int i = 0; i < 3; i++)
    expect("three shorts", i, 30, thirds[i]);
  expect("three bytes", 0, 1, parity.high);

  Vector a = {0}, b = {0};
  int bins[37] = {0};
#pragma omp target teams distribute parallel for num_teams(3) reduction(+ : a, b, bins)
  for (int i = 0; i < 370; i++)
    a.x += 1, a.z += 2, b.y += 3, bins[i % 37] += i % 37;
  expect("structs of 12 bytes", 0, 370 * 6, a.x + a.z + b.y);
  for (int i = 0; i < 37; i++)
    expect("an array of several pieces", i, 10 * i, bins[i]);

  Pair pair = {0};
#pragma omp target teams distribute num_teams(4) reduction(+ : pair)
  for (int i = 0; i < 10; i++)
    pair.sum += i, pair.count++;
  expect("a struct, with no region", 0, 45 * 100 + 10, pair.sum * 100 + pair.count);

  // The general entry points take 20 KiB of shared memory themselves, so this would be refused.
#ifndef REFERENCE
  double total = 0;
#pragma omp target teams num_teams(2) reduction(+ : total)
  {
    float tile[10240], part = 0;
#pragma omp allocate(tile) allocator(omp_pteam_mem_alloc)
#pragma omp parallel
    {
#pragma omp for
      for (int i = 0; i < 10240; i += 5)
        tile[i] = i % 4;
#pragma omp for reduction(+ : part)
      for (int i = 0; i < 10240; i += 5)
        part += tile[10235 - i];
    }
    total += part;
  }
  expect("beside a tile of 40 KiB", 0, 2 * 3072, total);
#endif
  return finish(host);
}
