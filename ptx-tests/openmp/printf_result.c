// `printf` and its family return the number of characters, although NVIDIA's
// `vprintf` returns the number of arguments.
// COMPILER: cc
// BUILDS: O0 O2
// PRINTS: 1234-abc
// PRINTS: to stderr 0.50
// PRINTS: second first
#include "device_check.h"
#include <stdarg.h>

#pragma omp begin declare target
static int print_list(int has_stream, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  int length = has_stream ? vfprintf(stdout, format, arguments)
                          : vprintf(format, arguments);
  va_end(arguments);
  return length;
}

static void in_serial_code(void) {
  int so_far = 0;
  EQUAL(9, printf("%d-%s\n", 1234, "abc"));
  EQUAL(13, printf("no arguments\n"));
  EQUAL(15, fprintf(stderr, "to stderr %.2f\n", 0.5));
  EQUAL(7, print_list(0, "%6ld\n", 1L));
  EQUAL(3, print_list(1, "%c%%\n", 'x'));
  EQUAL(13, printf("%2$s %1$s\n", "first", "second"));
  EQUAL(4, printf("ab%nc\n", &so_far));
  EQUAL(2, so_far);
}
#pragma omp end declare target

int main(void) {
#pragma omp target
  {
    in_serial_code();
#pragma omp parallel for num_threads(4)
    for (int width = 1; width < 5; width++)
      EQUAL(width + 1, printf("%*d\n", width, width));
  }
  return FINISH();
}
