// Loop forms and arguments that the link step rewrites, each at the edge of its rule.
// COMPILER: cc
// BUILDS: O2-g
#include "check.h"

enum { ROWS = 11, WIDEST = 75, CELLS = ROWS * WIDEST + 1 };
static int on_host;

// Each row is shifted left in place, less an element of its own, and read back one to the left. `simd`
// keeps both dependences, since they go forward in the text.
#define ROW_BY_ROW                                                             \
  for (int r = 0; r < ROWS; r++) {                                             \
    long long first = a[r * w + 1], sum = r, highest = -1;                     \
    double half = 0;                                                           \
    _Pragma("omp simd reduction(+ : sum) reduction(max : highest)")            \
    for (int x = 1; x < w - 1; x++) {                                          \
      a[r * w + x] = a[r * w + x + 1] - first;                                 \
      sum += a[r * w + x - 1];                                                 \
      highest = highest > a[r * w + x] ? highest : a[r * w + x];               \
    }                                                                          \
    totals[r] += sum + highest;                                                \
    _Pragma("omp simd reduction(+ : half)")                                    \
    for (long x = 1; x < w; x++)                                               \
      half += 0.5 * a[r * w + w - x];                                          \
    totals[r] = 3 * totals[r] + 2 * half;                                      \
  }

static void on_the_host(long long *a, long long *totals, int w) {
  for (int r = 0; r < ROWS; r++) {
    long long first = a[r * w + 1], sum = r, highest = -1, rest = 0;
    for (int x = 1; x < w - 1; x++) {
      a[r * w + x] = a[r * w + x + 1] - first;
      sum += a[r * w + x - 1];
      highest = highest > a[r * w + x] ? highest : a[r * w + x];
    }
    for (int x = 1; x < w; x++)
      rest += a[r * w + x];
    totals[r] = 3 * (totals[r] + sum + highest) + rest;
  }
}

static void rows(int w, int threads) {
  long long a[CELLS], totals[ROWS], cells[CELLS], wanted[ROWS];
  for (int i = 0; i < CELLS; i++)
    a[i] = cells[i] = i * i % 89, totals[i % ROWS] = wanted[i % ROWS] = i;
  for (int round = 0; round < 2; round++)
    on_the_host(cells, wanted, w);
#pragma omp target teams distribute parallel for thread_limit(threads) num_teams(2)
  ROW_BY_ROW
#pragma omp target teams distribute
  ROW_BY_ROW
  for (int i = 0; i < CELLS; i++)
    expect("a cell", w * 1000 + i, cells[i], a[i]);
  for (int r = 0; r < ROWS; r++)
    expect("a row's total", w * 1000 + r, wanted[r], totals[r]);
}

static void distribute_simd(int n) {
  int squares[9][30], last = 0, steps[CELLS];
  double sum = 0;
#pragma omp target teams distribute simd collapse(2) lastprivate(last) map(last) reduction(+ : sum)
  for (int i = 0; i < 9; i++)
    for (int j = 0; j < n; j++)
      sum += last = squares[i][j] = i * j;
  expect("the last iteration", 0, 8 * 29, last);
  expect("a sum over teams", 0, 36 * 435, sum);
  expect("a collapsed loop", 0, 7 * 20, squares[7][20]);
  // This kernel can tell its threads apart, and keeps its one.
#pragma omp target teams distribute simd num_teams(1)
  for (int i = 0; i < n; i++)
    steps[i] = omp_get_thread_num() + omp_get_thread_limit();
  expect("the limit of one thread", 0, 1, steps[n - 1]);
}

static void tables(int n) {
  int table[64], read[CELLS], changed[CELLS];
  for (int k = 0; k < 64; k++)
    table[k] = 3 * k;
#pragma omp target teams distribute parallel for firstprivate(table) map(on_host)
  for (int i = 0; i < n; i++) {
    NOTE_HOST(on_host);
    read[i] = table[i % 64];
  }
  // Each thread changes a copy of its own.
#pragma omp target teams firstprivate(table) num_teams(2) thread_limit(32) map(read)
#pragma omp parallel firstprivate(table)
  read[32 * omp_get_team_num() + omp_get_thread_num()] += table[n % 64]++ - 3 * (n % 64);
  // The copies keep their first values while the original changes.
  int *alias = table;
#pragma omp target map(table)
#pragma omp parallel for firstprivate(table) num_threads(1)
  for (int i = 0; i < n; i++)
    alias[(i + 1) % 64] = -1, changed[i] = table[i % 64];
  for (int i = 0; i < n; i++)
    expect("a table", i, 6 * (i % 64), read[i] + changed[i]);
}

static void restricted(int *restrict y, const int *restrict x, int n) {
  int *same = y;
#pragma omp target teams distribute parallel for map(y[:n]) map(to : x[:n])
  for (int i = 0; i < n; i++)
    for (int k = 0; k < n; k++)
      y[i] += x[k];
#pragma omp target teams distribute parallel for map(y[:n])
  for (int i = 0; i < n; i++)
    for (int k = 0; k < n / 8; k++)
      y[i] += same[i];
#pragma omp target parallel map(y[:n]) num_threads(2)
  for (int round = 0; round < n / 4; round++) {
    if (omp_get_thread_num() == round % omp_get_num_threads())
      y[0]++;
#pragma omp barrier
  }
}

typedef struct { float x, y, z, w; } Four;

static void structs(Four *points, Four *copies, int n) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) {
    Four old = copies[i] = points[i];
    points[i] = (Four){old.y, old.z, old.w, old.x};
  }
}

// Teams share a record when they are more than a pooled block has room for.
static void turns(int n) {
  double sums[4] = {0};
#pragma omp target teams distribute parallel for reduction(+ : sums) thread_limit(2)
  for (int i = 0; i < n; i++)
    sums[i % 4] += i;
#pragma omp target teams distribute reduction(+ : sums)
  for (int i = 0; i < 4 * n; i++)
    sums[i % 4] += 1;
  for (int k = 0; k < 4; k++)
    expect("teams that take turns", k, n / 4 * (k + n / 2 - 2) + n, sums[k]);
}

int main(int count, char **words) {
  // Rows that are too short, that fill warps exactly or not, and a block that is no whole warps.
  const int shapes[][2] = {{33, 64}, {34, 32}, {66, 96}, {WIDEST, 64}, {WIDEST, 40}};
  for (int shape = 0; shape < 5; shape++)
    rows(shapes[shape][0], shapes[shape][1]);
  distribute_simd(29 + count);
  tables(199 + count);

  int y[16] = {0}, x[16] = {1, 2, 3};
  restricted(y, x, 15 + count);
  expect("a pointer that is based on a restricted one", 0, 24, y[15]);
  expect("a restricted array that threads share", 0, 28, y[0]);

  _Alignas(16) float words_of[2][48];
  for (int shift = 0; shift < 2; shift++) {
    for (int i = 0; i < 48; i++)
      words_of[0][i] = i;
#pragma omp target data map(words_of)
    structs((Four *)words_of[0], (Four *)(words_of[1] + shift), 10 + count);
    for (int i = 0; i < 44; i++)
      expect("structs", i, 100 * i + i / 4 * 4 + (i + 1) % 4, 100 * words_of[1][i + shift] + words_of[0][i]);
  }
  turns(2200);
  return finish(on_host);
}
