// CASE: -DUPDATE=counts[key[i]]++
// GAINS: atomicrmw add
// LOSES: call i32 @__kmpc_nvptx_parallel_reduce
// CASE: -DUPDATE=key[i]=counts[key[i]]++
// KEEPS:
void run(int *counts, int *key, int n) {
#pragma omp target teams distribute parallel for reduction(+ : counts[:256])
  for (int i = 0; i < n; i++)
    UPDATE;
}
