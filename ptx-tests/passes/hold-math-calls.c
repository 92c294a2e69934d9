// CASE: -DVALUE=sin(*a)
// GAINS: noinline
// This one writes through its pointer.
// CASE: -DVALUE=modf(*a,a+1)
// KEEPS:
#include <math.h>
void run(double *a) {
#pragma omp target map(a[:2])
  *a = VALUE;
}
