// CASE: -DEXPONENT=2
// LOSES: @__nv_pow(
// LOSES: call fastcc double @__internal_accurate_pow(
// CASE: -DEXPONENT=2.5
// KEEPS: call fastcc double @__internal_accurate_pow(
#include <math.h>
void run(double *a) {
#pragma omp target map(a[:1])
  *a = pow(*a, EXPONENT);
}
