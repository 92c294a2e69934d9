// CASE: -DFAIL=throw(1)
// GAINS: call void @__devicertl_abort(
// CASE: -DFAIL=*a=0
// KEEPS:
void run(int *a) {
#pragma omp target map(a[:1])
  if (*a)
    FAIL;
}
