// CASE: -DUSE=
// LOSES: @helper(
// The host can look the variable up.
// KEEPS: @unused =
// CASE: -DUSE=helper(a)
// KEEPS: @helper(
#pragma omp begin declare target
int unused = 1;
void helper(int *a) { *a = 2; }
#pragma omp end declare target
void run(int *a) {
#pragma omp target map(a[:1])
  USE;
}
