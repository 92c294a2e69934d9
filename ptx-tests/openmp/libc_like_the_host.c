// Formatting, parsing, sorting, character classes and the 48-bit generators give
// the text that the host's C library gives. rand and exit do what C asks of them.
// RUN:
// RUN: exit
// STOPS: exit(3) called by thread
// RUN: a wide string
// STOPS: has a conversion that device code lacks
// RUN: a gap in numbers
// STOPS: does not number all of its arguments
#include "device_check.h"
#include "launch.h"
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { ROOM = 12000 };

#pragma omp begin declare target
static void add(char **end, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  *end += vsprintf(*end, format, arguments);
  va_end(arguments);
}

static void formats(char **end) {
  char small[6];
  int count, length = snprintf(small, sizeof small, "%s%n%d", "abcd", &count, 567);
  add(end, "%s %d %d|%c %lld %-*.*s|%#06x %zu\n", small, length, count, 'x',
      LLONG_MIN, -6, 2, "text", 255, sizeof small);
  *end += sprintf(*end, "%d %.30f %g %+.3e %a %.0f\n", 1, 0.1, 1e-5, -5e-324, 0.75, 1e23);
  add(end, "%4$s %3$*1$.2f %2$ld %1$d %4$.1s\n", 7, 1L << 40, 0.5, "last");
}

static void numbers(char **end) {
  static const char *const texts[] = {
      " -12x", "+0x1g", "017", "0x", "", "-", "9223372036854775808", "-9223372036854775808",
      "99999999999999999999", "1.5e+3z", ".5", "2e", ".", "-Infinity", "nan", "1e999",
      "1e-999", "0.0e5", "0.1", "1.00000005960464477539062500001", "0x1.8p1", "-0X.8P-1073",
      "0x1.000001000000000001p+3x", "0x1p1024", "0x3p-1075", "0x.p1", "0x1p-", "nan(a_1)z", "NAN(?)"};
  for (int i = 0; i < COUNT(texts); i++) {
    char *rest;
#define PARSE(format, call)                                                    \
  {                                                                            \
    errno = 0;                                                                 \
    __auto_type value = call;                                                  \
    add(end, format " %d %d, ", value, (int)(rest - texts[i]), errno);         \
  }
    PARSE("%ld", strtol(texts[i], &rest, 0));
    PARSE("%llu", strtoull(texts[i], &rest, 36));
    PARSE("%jd", strtoimax(texts[i], &rest, 16));
    PARSE("%a", strtod(texts[i], &rest));
    PARSE("%a", strtof(texts[i], &rest));
  }
  add(end, "%d %ld %g %g\n", atoi(texts[0]), atol(texts[2]), atof(texts[9]), atof(texts[20]));
  for (volatile int number = -12; number <= 0; number += 12) {
    add(end, "%jd %d\n", imaxabs(number), ffs(number));
#ifdef __AMDGCN__ /* There clang's header has its own `nan`, which is not C. */
    add(end, "%g %g\n", NAN, NAN);
#else
    add(end, "%g %g\n", nan(&"1"[!number]), nanf(&"1"[!number]));
#endif
  }
}

static void characters(char **end) {
  unsigned long by_macro = 0, by_function = 0;
#define CLASS(is) by_macro = 3 * by_macro + !!is(c), by_function = 3 * by_function + !!(is)(c)
  for (int c = EOF; c < 256; c++) {
    CLASS(isalnum), CLASS(isalpha), CLASS(isblank), CLASS(iscntrl), CLASS(isdigit), CLASS(isgraph);
    CLASS(islower), CLASS(isprint), CLASS(ispunct), CLASS(isspace), CLASS(isupper), CLASS(isxdigit);
    by_macro += tolower(c) + 1000 * toupper(c);
  }
  add(end, "%lu %lu\n", by_macro, by_function);
}

static int compare(const void *left, const void *right) {
  return *(const short *)left - *(const short *)right;
}

static void sorted(char **end) {
  unsigned short own[3] = {1, 2, 3};
  srand48(7);
  add(end, "%a ", drand48()), add(end, "%ld ", mrand48());
  add(end, "%a ", erand48(own)), add(end, "%ld ", nrand48(own)), add(end, "%ld\n", jrand48(own));
  for (int count = 0; count < 20; count += 1 + count / 2) {
    short *values = calloc(count + 1, sizeof *values), key = 3;
    for (int i = 1; i < count; i++)
      values[i] = lrand48() % 9;
    qsort(values, count, sizeof *values, compare);
    for (int i = 0; i < count; i++)
      add(end, "%d", values[i]);
    add(end, " %d\n", !bsearch(&key, values, count, sizeof *values, compare));
    free(values);
  }
  char *whole = strdup("whole"), *part = strndup("partial", 4);
  add(end, "%s %s\n", whole, part);
  free(whole), free(part);
}

static void everything(char *text) {
  formats(&text), numbers(&text), characters(&text), sorted(&text);
}
#pragma omp end declare target

int main(int argc, char **argv) {
  static char expected[ROOM], actual[ROOM];
  enum { THREADS = 64 };
  int drawn[THREADS] = {0};
  everything(expected);
#pragma omp target map(actual)
  {
    if (argc == 2)
      exit(3);
    if (argc == 5)
      add(&(char *){actual}, "%2$d", 1, 2);
    if (argc == 4)
      sprintf(actual, "%ls", L"wide");
    everything(actual);
    int first = rand();
    unsigned state = 1, twin = 1;
    srand(1);
    EQUAL(first, rand());
    first = rand_r(&state);
    EQUAL(first, rand_r(&twin));
    CHECK(first != rand_r(&state));
#pragma omp parallel for
    for (int i = 0; i < THREADS; i++)
      drawn[i] = rand();
  }
  if (strcmp(expected, actual))
    failures++, printf("expected:\n%s\nactual:\n%s\n", expected, actual);
  double mean = 0;
  for (int i = 0; i < THREADS; i++) {
    mean += drawn[i] / (double)RAND_MAX / THREADS;
    for (int j = 0; j < i; j++)
      expect("threads draw different numbers", i, 0, drawn[i] == drawn[j]);
  }
  expect_range("mean, in percent", 0, 35, 65, 100 * mean);
  return FINISH();
}
