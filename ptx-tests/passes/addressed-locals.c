// CASE: -DVALUE=first(own) -Xoffload-linker --reference
// GAINS: @__kmpc_alloc_shared(i64 16)
// CASE: -DVALUE=own[*a] -Xoffload-linker --reference
// LACKS: @__kmpc_alloc_shared(i64 16)
// CASE: -DVALUE=first(own)
// KEEPS:
#pragma omp begin declare target
__attribute__((noinline)) int first(volatile int *of) { return *of; }
#pragma omp end declare target
void run(int *a) {
#pragma omp target parallel map(a[:2])
  {
    int own[4] = {a[0], a[1]};
    a[0] = VALUE;
  }
}
