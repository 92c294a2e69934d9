// A program's own C library functions win over the runtime's, whether they are
// defined in the calling unit or another, and the rest are still supplied.
// FLAGS: -fno-builtin
#include "../device_check.h"
#include "../launch.h"
#include <string.h>

#pragma omp begin declare target
extern int calls;

#ifdef COMPILING_FOR_DEVICE
size_t strlen(const char *text) { return 1000 + text[0]; }
#endif

__attribute__((noinline, optnone)) static double _Complex divide(
    double _Complex a, double _Complex b) {
  return a / b;
}
#pragma omp end declare target

int main(void) {
#pragma omp target
  {
    EQUAL(1000 + 'a', strlen("abc"));
    EQUAL(77, puts("counted, not printed"));
    EQUAL(-5, memcmp("a", "a", 1));
    EQUAL(10, __real__ divide(__builtin_complex(1.0, 2.0), __builtin_complex(3.0, 4.0)));
    EQUAL(2, calls);
    CHECK(strcmp("abc", "abd") < 0);
  }
  return FINISH();
}
