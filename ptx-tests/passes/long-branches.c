// VENDOR: amd
// CASE: -DROUNDS=200
// GAINS: "~{s30},~{s31}"
// CASE: -DROUNDS=20
// KEEPS:
#pragma omp begin declare target
__attribute__((noinline)) static void stir(volatile int *cell) {
#pragma unroll
  for (int i = 0; i < ROUNDS; i++)
    *cell += i;
}
#pragma omp end declare target

void run(int *cell) {
#pragma omp target map(cell[:1])
  stir(cell);
}
