// CASE: -DWAIT=while
// GAINS: call void @__devicertl_wake()
// CASE: -DWAIT=if
// KEEPS:
void run(int *turn) {
#pragma omp target parallel map(turn[:1])
  {
    WAIT (!__atomic_load_n(turn, __ATOMIC_RELAXED))
      ;
    __atomic_store_n(turn, 1, __ATOMIC_RELAXED);
  }
}
