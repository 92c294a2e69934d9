#include <stddef.h>

#pragma omp begin declare target
int calls;

#if defined(__NVPTX__) || defined(__AMDGCN__)
int puts(const char *text) { return calls++, 77; }

/* The header declares it pure, so it cannot count. */
int memcmp(const void *a, const void *b, size_t size) { return -5; }

double _Complex __divdc3(double a, double b, double c, double d) {
  return calls++, a + b + c + d;
}
#endif
#pragma omp end declare target
