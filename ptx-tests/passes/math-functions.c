// CASE:
// GAINS: @__nv_tgamma(
// CASE: -DOWN
// KEEPS:
#pragma omp begin declare target
#ifdef OWN
double own(double x) __asm__("tgamma");
double own(double x) { return x; }
#endif
#pragma omp end declare target
void run(double *a) {
#pragma omp target map(a[:1])
  *a = __builtin_tgamma(*a);
}
