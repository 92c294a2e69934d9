// CASE: -DTYPE=__int128 -mcx16
// LOSES: atomicrmw add
// GAINS: @__devicertl_atomic_add_16(
// CASE: -DTYPE=long
// KEEPS:
void run(TYPE *a) {
#pragma omp target map(a[:1])
  __sync_fetch_and_add(a, 1);
}
