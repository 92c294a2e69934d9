// CASE: -DBYTES=n
// GAINS: phi i64
// CASE: -DBYTES=16
// KEEPS:
void run(char *a, char *b, int n) {
#pragma omp target map(a[:n], b[:n])
  __builtin_memmove(a, b, BYTES);
}
