// VENDOR: amd
// CASE: -DASSEMBLY=
// GAINS: "amdgpu-agpr-alloc"="0"
// CASE: -DASSEMBLY=NEEDS_ACCUMULATOR
// KEEPS: "amdgpu-agpr-alloc"="0"
#ifdef __AMDGCN__
#define NEEDS_ACCUMULATOR __asm__ volatile("" : : "a"(*cell))
#else
#define NEEDS_ACCUMULATOR
#endif

#pragma omp begin declare target
static void raise(int *cell) { ++*cell; }
static void lower(int *cell) { --*cell; }
void (*steps[])(int *) = {raise, lower};
#pragma omp end declare target

void run(int *cell) {
#pragma omp target map(cell[:1])
  {
    steps[*cell](cell);
    ASSEMBLY;
  }
}
