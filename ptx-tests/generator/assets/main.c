// Runs the kernels with the given numbers, or all, and compares their cells with the expected ones.
//
// With PRINT_EXPECTED it prints expected.h instead.
#include <stdio.h>
#include <stdlib.h>

#define KERNEL(number, cells) void kernel##number(unsigned *, int);
#include "list.h"
#undef KERNEL

#ifdef PRINT_EXPECTED
#define KERNEL(number, cells) {number, cells, kernel##number, NULL},
#else
#include "expected.h"
#define KERNEL(number, cells) {number, cells, kernel##number, expected##number},
#endif

static const struct Kernel {
  int number, cells;
  void (*run)(unsigned *cells, int zero);
  const unsigned *expected;
} KERNELS[] = {
#include "list.h"
};

static void print(const struct Kernel *kernel, const unsigned *cells) {
  printf("static const unsigned expected%d[] = {", kernel->number);
  for (int i = 0; i < kernel->cells; i++)
    printf("%s%u,", i % 10 ? "" : "\n", cells[i]);
  puts("};");
}

static int is_right(const struct Kernel *kernel, const unsigned *cells) {
  for (int i = 0; i < kernel->cells; i++)
    if (cells[i] != kernel->expected[i]) {
      printf("wrong: cell %d is %u, not %u\n", i, cells[i], kernel->expected[i]);
      return 0;
    }
  return 1;
}

int main(int count, char **arguments) {
  for (size_t k = 0; k < sizeof KERNELS / sizeof *KERNELS; k++) {
    const struct Kernel *kernel = &KERNELS[k];
    int is_chosen = count == 1;
    for (int i = 1; i < count; i++)
      is_chosen |= kernel->number == atoi(arguments[i]);
    if (!is_chosen)
      continue;
    if (kernel->expected)
      printf("kernel %d\n", kernel->number), fflush(stdout);
    unsigned *cells = calloc(kernel->cells, sizeof *cells);
    kernel->run(cells, 0);
    if (!kernel->expected)
      print(kernel, cells);
    else if (!is_right(kernel, cells))
      return 1;
    free(cells);
  }
#ifndef PRINT_EXPECTED
  puts("ok");
#endif
}
