// CASE: -DCONSTRUCT=parallel
// GAINS: @__devicertl_reduce_team(
// LOSES: call i32 @__kmpc_nvptx_parallel_reduce_nowait_v2(
// CASE: -DCONSTRUCT=simd
// KEEPS:
void run(short sum) {
#pragma omp target map(sum)
#pragma omp CONSTRUCT reduction(+ : sum)
  for (int i = 0; i < 8; i++)
    sum += i;
}
