// A callee knows its thread and keeps its locals, whatever route the call takes.
// COMPILER: cc
#include "device_check.h"
#include <stdarg.h>
#include <stdlib.h>

enum { N = 64, ROWS = 8, KEYS = 6, TABLE = 10240, SCRATCH = 8192 };

#pragma omp begin declare target
typedef void (*Writer)(int *, int);
static void twice(int *to, int x) { *to = 2 * x; }
static void thrice(int *to, int x) { *to = 3 * x; }
static int plus(Writer write, int x) { int own; write(&own, x); return own + 1; }
static int minus(Writer write, int x) { int own; write(&own, x); return own - 1; }
static int through_tables(int i) {
  Writer writers[] = {twice, thrice};
  int (*steps[])(Writer, int) = {plus, minus};
  return steps[i % 2](writers[i / 2 % 2], i);
}

int keys[ROWS][KEYS];
static int by_key(const void *a, const void *b) {
  const int *key = keys[omp_get_thread_num()];
  return key[*(const int *)a] - key[*(const int *)b];
}

static void stamp(int *out, const char *format, ...) {
  char label[16];
  va_list rest;
  va_start(rest, format);
  int length = vsnprintf(label, sizeof label, format, rest);
  va_end(rest);
#pragma omp parallel for
  for (int i = 0; i < N; i++)
    out[i] = length;
}

static long weigh(int count, ...) {
  va_list rest;
  va_start(rest, count);
  long total = 0;
  while (count--) {
    int weight = va_arg(rest, int);
    total += weight * va_arg(rest, double);
  }
  total += *va_arg(rest, int *);
  va_end(rest);
  return total;
}

static void step(int *a, int used) {
  volatile int scratch[SCRATCH];
  for (int i = 0; i < used; i++)
    scratch[i] = i;
  int add = scratch[used - 1];
#pragma omp parallel for
  for (int i = 0; i < N; i++)
    a[i] += add;
}

static int sum_down(int depth) {
  int own = depth;
#pragma omp allocate(own) allocator(omp_pteam_mem_alloc)
  int below = depth ? sum_down(depth - 1) : 0;
  return below + own;
}

__attribute__((noinline)) int interpret(const unsigned char *code) {
  static void *const handlers[] = {&&end, &&increment, &&double_it};
  int value = 0;
  goto *handlers[*code++];
increment:
  value += 1;
  goto *handlers[*code++];
double_it:
  value *= 2;
  goto *handlers[*code++];
end:
  return value;
}

extern void absent_hook(int *) __attribute__((weak));
#pragma omp end declare target

static void pointer_call_with_escaping_local(void) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < 256; i++)
    EQUAL((2 + i / 2 % 2) * i + (i % 2 ? -1 : 1), through_tables(i));
}

static void team_table_and_pointer_call(void) {
#pragma omp target
  {
    int table[TABLE];
#pragma omp parallel for
    for (int i = 0; i < TABLE; i++)
      table[i] = through_tables(i);
    EQUAL(1, table[0]);
    EQUAL(3 * (TABLE - 1) - 1, table[TABLE - 1]);
  }
}

static void qsort_comparator_asks_thread(void) {
  int order[ROWS][KEYS];
#pragma omp target parallel for num_threads(ROWS) map(alloc : order)
  for (int row = 0; row < ROWS; row++) {
    for (int i = 0; i < KEYS; i++)
      keys[omp_get_thread_num()][i] = (i + row) % KEYS, order[row][i] = i;
    qsort(order[row], KEYS, sizeof(int), by_key);
    for (int i = 0; i < KEYS; i++)
      EQUAL(i, (order[row][i] + row) % KEYS);
  }
}

static void variadic_functions(int one) {
  int out[N] = {0};
#pragma omp target map(out)
  stamp(out, "step %d", 12);
  for (int i = 0; i < N; i++)
    expect("stamp", i, 7, out[i]);
#pragma omp target
  EQUAL(18, weigh(2, 2, 1.5, 4, 3.5, &one));
}

#define SIX step(a, used), step(a, used), step(a, used), step(a, used), step(a, used), step(a, used)
static void scratch_of_many_calls(int used) {
  int a[N] = {0};
#pragma omp target map(a)
  SIX, SIX, SIX;
  expect("steps", 0, 18, a[N - 1]);
}

static void rare_control(void) {
  unsigned char code[] = {1, 2, 1, 2, 1, 2, 0};
  int value = 5;
#pragma omp target map(to : code)
  {
    EQUAL(6, sum_down(3));
    EQUAL(14, interpret(code));
    if (absent_hook)
      absent_hook(&value);
    EQUAL(5, value);
  }
}

int main(int one, char **words) {
  pointer_call_with_escaping_local();
  team_table_and_pointer_call();
  qsort_comparator_asks_thread();
  variadic_functions(one);
  scratch_of_many_calls(one + 1);
  rare_control();
  return FINISH();
}
