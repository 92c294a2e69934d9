// CASE:
// LOSES: @hook
// CASE: -DDEFINED
// KEEPS:
#pragma omp begin declare target
__attribute__((weak)) void hook(int *a);
#ifdef DEFINED
void hook(int *a) { *a = 1; }
#endif
#pragma omp end declare target
void run(int *a) {
#pragma omp target map(a[:1])
  if (hook)
    hook(a);
}
