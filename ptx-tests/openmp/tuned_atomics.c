// Atomic updates and integer reductions that the link step rewrites, each at the edge of its rule.
// COMPILER: cc
// BUILDS: O2-g
// FLAGS: -fassociative-math -fno-signed-zeros -fno-trapping-math -fno-strict-aliasing
#include "check.h"
#include <math.h>

enum { N = 700, BINS = 40, LONG = 3000 };
static int key[N], on_host;

#define EACH(...)                                                              \
  PRAGMA(omp target teams distribute parallel for __VA_ARGS__)                 \
  for (int i = 0; i < N; i++)

static long long count_of(int bin) {
  long long count = 0;
  for (int i = 0; i < N; i++)
    count += key[i] == bin;
  return count;
}

static void spellings(void) {
  float down[N] = {0}, seen[N], peak = 0;
  int narrow = 5, highest = -1000;
  double lowest = NAN;
  unsigned long long bits = -1;
  EACH(map(narrow, highest, lowest, bits, peak)) {
    float old;
#pragma omp atomic capture
    old = down[i] -= i;
    seen[i] = old;
#pragma omp atomic
    narrow -= (1LL << 32) + i;
#pragma omp atomic
    bits &= ~(1ULL << key[i]);
    __atomic_fetch_max(&highest, -key[i] - 1, __ATOMIC_RELAXED);
    __atomic_fetch_min(&lowest, key[i] + 2.0, __ATOMIC_RELAXED);
    float guess, chosen, own = key[i];
    __atomic_load(&peak, &guess, __ATOMIC_RELAXED);
    do
      chosen = guess > own ? guess : own;
    while (!__atomic_compare_exchange(&peak, &guess, &chosen, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
  }
  for (int i = 0; i < N; i++)
    expect("the captured difference", i, -2 * i, down[i] + seen[i]);
  expect("a narrow sum", 0, 5 - N * (N - 1) / 2, narrow);
  expect("a maximum by compare-and-swap", 0, BINS - 1, peak);
  expect("cleared bits", 0, -(1LL << BINS), bits);
  expect("a negative maximum", 0, -1, highest);
  expect("a minimum from NaN", 0, 2, lowest);
}

// No thread runs an iteration of another's, but each reads and writes what it has just updated.
static void through_an_alias(int *cells, int *alias, short *halves) {
  int seen[BINS];
#pragma omp target teams distribute parallel for map(cells[:BINS]) thread_limit(7)
  for (int i = 0; i < BINS; i++) {
#pragma omp atomic
    cells[i] += 0x10000 + i;
    seen[i] = alias[i];
#pragma omp atomic
    cells[i] += 0x10000;
    halves[2 * i + 1] = 7;
#pragma omp atomic
    cells[i] += 1;
  }
  for (int i = 0; i < BINS; i++) {
    expect("a read after an update", i, 0x10000 + i, seen[i]);
    expect("a write between updates", i, 0x70001 + i, cells[i]);
  }
}

static void scalar_through_an_alias(double *total, double *alias, int turns) {
  double seen[8];
#pragma omp target teams distribute parallel for map(total[:1])
  for (int i = 0; i < turns; i++)
    for (int turn = 0; turn < 8 * turns; turn++) {
#pragma omp atomic
      *total += 0.5;
      seen[turn] = *alias;
    }
  for (int turn = 0; turn < 8; turn++)
    expect("a running sum", turn, turn + 1, 2 * seen[turn]);
}

static void combined(int *middle) {
  float sum = 0, weights[BINS] = {0};
  long long count = 0;
  // The index leaves the range that its remainder suggests.
  EACH(map(sum, count, middle[-BINS:2 * BINS])) {
    if (i % 5 == 4)
      continue;
#pragma omp atomic
    sum -= key[i];
#pragma omp atomic
    weights[key[i]] += 0.5f;
#pragma omp atomic
    count += 1LL << 33;
#pragma omp atomic
    middle[(i - 300) % BINS]++;
  }
  long long total = 0, halves = 0, cells[2 * BINS] = {0};
  for (int i = 0; i < N; i++)
    if (i % 5 != 4)
      total += key[i], halves++, cells[(i - 300) % BINS + BINS]++;
  expect("a sum of floats", 0, -total, sum);
  expect("a wide count", 0, halves << 33, count);
  for (int bin = 0; bin < BINS; bin++)
    halves -= 2 * weights[bin];
  expect("bins of floats", 0, 0, halves);
  for (int cell = 0; cell < 2 * BINS; cell++)
    expect("bins on both sides", cell, cells[cell], middle[cell - BINS]);
}

// One thread waits for a count that another makes, on a path that no update leads to.
static void awaited(void) {
  int count = 0, seen = 0;
#pragma omp target parallel num_threads(128) map(count, seen)
  if (omp_get_thread_num() == 64)
    while (seen < N)
      seen = __atomic_load_n(&count, __ATOMIC_RELAXED);
  else if (omp_get_thread_num() == 0)
    for (int i = 0; i < N; i++)
      __atomic_fetch_add(&count, key[i] >= 0, __ATOMIC_RELAXED);
  expect("a count that a thread waits for", 0, N, seen);
}

static void count_twice(int *counts, int bin) { counts[bin] += 2; }

static void reductions(int *section) {
  static long long wide[LONG];
  int total = 3, grid[5][BINS / 5] = {{0}}, flags = 1, peeked[BINS] = {0};
  EACH(reduction(+ : section[10:BINS], wide, total) reduction(| : flags)) {
    count_twice(section + 10, key[i]);
    wide[key[i] * 70] -= i;
    total += 2;
    flags |= 2 << key[i] % 3;
  }
#pragma omp target teams distribute reduction(^ : grid)
  for (int i = 0; i < N; i++)
    grid[key[i] / 8][key[i] % 8] ^= 1;
  // A private copy starts from zero, whatever the original has.
  peeked[0] = 1 << 20;
  EACH(reduction(+ : peeked) num_teams(2) thread_limit(32))
  peeked[key[i]] += peeked[0] < 1 << 20;
  long long sum = 0;
  for (int bin = 0; bin < BINS; bin++) {
    expect("a section", bin, 2 * count_of(bin), section[10 + bin]);
    expect("parities", bin, count_of(bin) % 2, grid[bin / 8][bin % 8]);
    expect("a copy that is read", bin, count_of(bin), peeked[bin] % (1 << 20));
    sum += wide[bin * 70];
  }
  expect("a long array", 0, -N * (N - 1) / 2, sum);
  expect("a scalar beside arrays", 0, 3 + 2 * N, total);
  expect("another operator", 0, 15, flags);

  EACH(reduction(+ : total) reduction(& : flags) map(on_host)) {
    NOTE_HOST(on_host);
    total -= 2, flags &= ~(1 << i % 2);
  }
  expect("scalars alone", 0, 3 + 12, total + flags);
}

int main(void) {
  for (int i = 0; i < N; i++)
    key[i] = i * i % 97 % BINS;
  for (int bin = 0; bin < BINS; bin++)
    key[bin] = bin;
  static int cells[BINS], around[2 * BINS], section[10 + BINS];
  double total = 0;
  spellings();
  through_an_alias(cells, cells, (short *)cells);
  scalar_through_an_alias(&total, &total, 1);
  combined(around + BINS);
  awaited();
  reductions(section);
  return finish(on_host);
}
