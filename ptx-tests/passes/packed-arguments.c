// CASE: -DBYTES=7
// GAINS: @llvm.memcpy
// CASE: -DBYTES=8
// KEEPS:
void run(unsigned *out, unsigned key) {
  unsigned numbers[4] = {key, 5, 6};
  struct { unsigned char byte[BYTES]; } odd = {{key}};
#pragma omp target teams distribute parallel for firstprivate(numbers, odd) map(out[:3])
  for (int i = 0; i < 3; i++)
    out[i] = odd.byte[i] + numbers[i];
}
