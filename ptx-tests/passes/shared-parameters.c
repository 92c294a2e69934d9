// CASE: -g --cuda-noopt-device-debug
// LOSES: noalias noundef %cell
// CASE:
// KEEPS:
void run(int cell) {
#pragma omp target map(cell)
#pragma omp parallel
#pragma omp atomic
  cell++;
}
