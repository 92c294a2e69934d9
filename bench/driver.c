// Runs one kernel on generated input and checks every element of the result.
//
// Usage: program KERNEL TEAMS ELEMENTS_PER_THREAD RUNS
// The inputs are small whole numbers, so sums are exact in any order.
#include "kernels.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MOST_SECONDS = 10, FORK_JOIN_STEPS = 4, NESTED_COLUMNS = 4, GEMV_COLUMNS_PER_THREAD = 8 };

int launch_teams;
static int per_thread, most_runs, runs;

// Whether to run the kernel once more. A very slow one gets fewer runs.
static int again(void) {
  static time_t start;
  if (!runs)
    start = time(NULL);
  if (runs == most_runs || time(NULL) - start > MOST_SECONDS)
    return 0;
  return ++runs;
}

// From 1 to 16, with no pattern that a wrong index would keep.
static int noise(void) {
  static unsigned long state;
  state = state * 6364136223846793005 + 1442695040888963407;
  return 1 + (state >> 60);
}

static void *allocate(long count, size_t size) {
  void *memory = calloc(count, size);
  if (!memory) {
    perror("calloc");
    exit(1);
  }
  return memory;
}

static double *zeros(long n) { return allocate(n, sizeof(double)); }

static double *numbers(long n) {
  double *values = zeros(n);
  for (long i = 0; i < n; i++)
    values[i] = noise();
  return values;
}

static double *duplicate(const double *values, long n) { return memcpy(zeros(n), values, n * sizeof(double)); }

static void expect(double got, double wanted, long index) {
  if (got != wanted) {
    fprintf(stderr, "wrong result at %ld: %.17g instead of %.17g\n", index, got, wanted);
    exit(1);
  }
}

// Each of these takes the number of elements and returns the bytes that a run must move.

static long run_triad(long n) {
  double *a = zeros(n), *b = numbers(n), *c = numbers(n);
  while (again())
    triad(a, b, c, 3, n);
  for (long i = 0; i < n; i++)
    expect(a[i], b[i] + 3 * c[i], i);
  return 24 * n;
}

static long run_dot(long n) {
  double *a = numbers(n), *b = numbers(n), sum = 0;
  for (long i = 0; i < n; i++)
    sum += a[i] * b[i];
  while (again())
    expect(dot(a, b, n), sum, 0);
  return 16 * n;
}

static long run_moments(long n) {
  float *x = allocate(n, sizeof(float));
  double wanted[4] = {0, 0, -5, 99}, got[4];
  for (long i = 0; i < n; i++) {
    x[i] = i == n / 3 + 7 ? wanted[2] : i == n - 2 ? wanted[3] : noise();
    wanted[0] += x[i];
    wanted[1] += x[i] * x[i];
  }
  while (again()) {
    moments(x, n, got);
    for (int i = 0; i < 4; i++)
      expect(got[i], wanted[i], i);
  }
  return 4 * n;
}

static long run_gemv(long n) {
  int cols = BLOCK * (per_thread % GEMV_COLUMNS_PER_THREAD ? 1 : GEMV_COLUMNS_PER_THREAD), rows = n / cols;
  double *y = zeros(rows), *m = numbers(n), *x = numbers(cols);
  while (again())
    gemv(y, m, x, rows, cols);
  for (long r = 0; r < rows; r++) {
    double sum = 0;
    for (int c = 0; c < cols; c++)
      sum += m[r * cols + c] * x[c];
    expect(y[r], sum, r);
  }
  return 8 * (n + rows + cols);
}

static long run_fork_join(long n) {
  double *a = numbers(n), *wanted = duplicate(a, n);
  while (again())
    fork_join(a, n / BLOCK, BLOCK, FORK_JOIN_STEPS);
  for (long i = 0; i < n; i++) {
    for (int step = 0; step < runs * FORK_JOIN_STEPS; step++)
      wanted[i] += 1.0 / (step % FORK_JOIN_STEPS + 1);
    expect(a[i], wanted[i], i);
  }
  return 16 * n;
}

static long run_escaping_local(long n) {
  double *a = zeros(n);
  while (again())
    escaping_local(a, n);
  for (long i = 0; i < n; i++)
    expect(a[i], 4 * i + 6, i);
  return 8 * n;
}

// A band matrix whose rows hold from one to eight values.
static long run_spmv_dynamic(long n) {
  int *start = allocate(n + 1, sizeof(int));
  for (long r = 0; r < n; r++)
    start[r + 1] = start[r] + (noise() + 1) / 2;
  long values = start[n];
  int *col = allocate(values, sizeof(int));
  for (long r = 0; r < n; r++)
    for (int k = start[r]; k < start[r + 1]; k++)
      col[k] = (r + 16 * (k - start[r]) + noise()) % n;
  double *y = zeros(n), *val = numbers(values), *x = numbers(n);
  while (again())
    spmv_dynamic(y, start, col, val, x, n);
  for (long r = 0; r < n; r++) {
    double sum = 0;
    for (int k = start[r]; k < start[r + 1]; k++)
      sum += val[k] * x[col[k]];
    expect(y[r], sum, r);
  }
  return 20 * n + 12 * values;
}

static long run_nested(long rows) {
  long n = rows * NESTED_COLUMNS;
  double *m = numbers(n), *before = duplicate(m, n);
  while (again())
    nested(m, rows, NESTED_COLUMNS);
  for (long i = 0; i < n; i++)
    expect(m[i], before[i] * (1L << runs), i);
  return 16 * n;
}

static long run_copy(long n) {
  double *to = zeros(n), *from = numbers(n);
  while (again())
    copy(to, from, n);
  for (long i = 0; i < n; i++)
    expect(to[i], from[i], i);
  return 16 * n;
}

int main(int count, char **arguments) {
#define ENTRY(name) {#name, run_##name, name != NULL}
  const struct {
    const char *name;
    long (*run)(long);
    int linked;
  } kernels[] = {ENTRY(triad),          ENTRY(dot),          ENTRY(moments), ENTRY(gemv), ENTRY(fork_join),
                 ENTRY(escaping_local), ENTRY(spmv_dynamic), ENTRY(nested),  ENTRY(copy)};
  for (size_t k = 0; count == 5 && k < sizeof kernels / sizeof *kernels; k++) {
    if (!kernels[k].linked || strcmp(arguments[1], kernels[k].name))
      continue;
    launch_teams = atoi(arguments[2]), per_thread = atoi(arguments[3]), most_runs = atoi(arguments[4]);
    if (launch_teams < 1 || per_thread < 1 || most_runs < 1)
      break;
    printf("bytes: %ld\n", kernels[k].run((long)launch_teams * BLOCK * per_thread));
    return 0;
  }
  fprintf(stderr, "usage: %s KERNEL TEAMS ELEMENTS_PER_THREAD RUNS, for a kernel that it holds\n", arguments[0]);
  return 2;
}
