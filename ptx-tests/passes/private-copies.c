// CASE: -DMAP=firstprivate(table) -DCLAUSE=firstprivate(table) -DUSE=table[key[i]]
// LOSES: call void @llvm.memcpy
// LACKS: alloca [256 x double]
// CASE: -DMAP=firstprivate(table) -DCLAUSE= -DUSE=table[key[i]]++
// KEEPS: call void @llvm.memcpy
// CASE: -DMAP=map(table) -DCLAUSE=firstprivate(table) -DUSE=table[key[i]]
// KEEPS: call void @llvm.memcpy
double table[256];
void run(double *a, int *key, int n) {
#pragma omp target MAP
#pragma omp parallel for CLAUSE
  for (int i = 0; i < n; i++)
    a[i] = USE;
}
