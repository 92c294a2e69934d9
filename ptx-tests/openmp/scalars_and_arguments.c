// The variables that a kernel gets by value are shared or private as its directive says.
// COMPILER: cc
#include "device_check.h"

#pragma omp begin declare target
static void increment(int *counter) {
#pragma omp atomic
  ++*counter;
}
#pragma omp end declare target

static void unmapped_scalar(void) {
  int value = 0, count = 0;
#pragma omp target parallel num_threads(4)
  {
#pragma omp single
    value = 42;
    EQUAL(42, value);
  }
#pragma omp target parallel
  {
#pragma omp for
    for (int i = 0; i < 64; i++)
      increment(&count);
    EQUAL(64, count);
  }
  expect("the host's scalar", 0, 0, value + count);
}

// Each of these is the IR of the first kernel above, with the opposite meaning.
static void private_scalar(void) {
  int count = 10;
#pragma omp target parallel num_threads(4) firstprivate(count)
  {
#pragma omp atomic
    count += 1;
#pragma omp barrier
    EQUAL(11, count);
  }
#pragma omp target
#pragma omp parallel num_threads(4) firstprivate(count)
  {
    count += omp_get_thread_num();
#pragma omp barrier
    EQUAL(10 + omp_get_thread_num(), count);
  }
}

// The task has the address of `step` beside that of what it updates, and the teams only read it.
static void scalar_read_by_tasks(int step) {
  int total = 0;
#pragma omp target teams num_teams(3) map(total)
#pragma omp distribute
  for (int i = 0; i < 3; i++) {
#pragma omp task default(shared)
#pragma omp atomic update seq_cst
    total += step;
#pragma omp taskwait
  }
  expect("total", 0, 3 * step, total);
}

// The kernel never gets `scratch`, and the repair of its copy must not make it an argument.
static void private_copy_of_host_array(void) {
  int scratch[2];
#pragma omp target teams num_teams(1)
#pragma omp distribute private(scratch)
  for (int i = 0; i < 2; i++) {
#pragma omp parallel for
    for (int j = 0; j < 2; j++)
      scratch[j] = i + j;
    EQUAL(2 * i + 1, scratch[0] + scratch[1]);
  }
}

static void narrow_atomic_then_read(int step) {
#pragma omp target
  {
    short count = 2;
    unsigned char flags = 2;
#pragma omp atomic
    count += (short)step;
#pragma omp atomic
    flags |= (unsigned char)step;
    EQUAL(11, count);
    EQUAL(11, flags);
  }
}

// The host packs both into one buffer.
static void firstprivate_after_odd_size(unsigned key) {
  unsigned numbers[3] = {key, 5, 6};
  struct { unsigned char byte[7]; } odd = {{1, 2, (unsigned char)key}};
#pragma omp target teams distribute parallel for firstprivate(numbers, odd)
  for (int i = 2; i < 3; i++)
    EQUAL(key + 6, odd.byte[i] + numbers[i]);
}

#define TEN(f, p) f(p##0) f(p##1) f(p##2) f(p##3) f(p##4) f(p##5) f(p##6) f(p##7) f(p##8) f(p##9)
#define HUNDRED(f, p) TEN(f, p##0) TEN(f, p##1) TEN(f, p##2) TEN(f, p##3) TEN(f, p##4) \
  TEN(f, p##5) TEN(f, p##6) TEN(f, p##7) TEN(f, p##8) TEN(f, p##9)
#define ALL(f) HUNDRED(f, a) HUNDRED(f, b) HUNDRED(f, c)
#define DECLARE(name) int name = one;
#define ADD(name) +name

static void many_captures(int one) {
#pragma omp target
  {
    int sum = 0;
    ALL(DECLARE)
#pragma omp task shared(sum)
    sum = 1;
#pragma omp taskwait
#pragma omp parallel num_threads(2)
#pragma omp single
    sum = 0 ALL(ADD);
    EQUAL(300, sum);
  }
}

static void sections_of_variable_length_arrays(int n) {
  double storage[4 * n], (*rows)[n] = (double (*)[n])storage;
  for (int i = 0; i < 4 * n; i++)
    storage[i] = i;
#pragma omp target map(rows[1:2][0:n])
  rows[2][n - 1] += rows[1][0];
#pragma omp target map(rows[3][1:n - 1])
  rows[3][1] = -rows[3][n - 1];
  expect("two rows", 0, 4 * n - 1, storage[3 * n - 1]);
  expect("part of a row", 0, 1 - 4 * n, storage[3 * n + 1]);
}

static void task_reduction_in_largest_team(void) {
#pragma omp target teams distribute parallel for thread_limit(1024)
  for (int i = 0; i < 3; i++) {
    unsigned sum = 7;
#pragma omp taskloop default(shared) reduction(+ : sum)
    for (int j = 0; j < 3; j++)
      sum += j;
    EQUAL(10, sum);
  }
}

int main(int one, char **words) {
  unmapped_scalar();
  private_scalar();
  scalar_read_by_tasks(one);
  private_copy_of_host_array();
  narrow_atomic_then_read(9 * one);
  firstprivate_after_odd_size(13 * one);
  many_captures(one);
  sections_of_variable_length_arrays(5 * one);
  task_reduction_in_largest_team();
  return FINISH();
}
