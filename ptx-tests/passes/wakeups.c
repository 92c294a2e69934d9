// CASE: -DWAIT=while
// GAINS: call void @__devicertl_wake()
// CASE: -DWAIT=while -DVOLATILE
// GAINS: call void @__devicertl_wake()
// CASE: -DWAIT=if
// KEEPS:
void run(int *turn) {
#pragma omp target parallel map(turn[:1])
  {
#ifdef VOLATILE
    WAIT (!*(volatile int *)turn)
      ;
    *(volatile int *)turn = 1;
#else
    WAIT (!__atomic_load_n(turn, __ATOMIC_RELAXED))
      ;
    __atomic_store_n(turn, 1, __ATOMIC_RELAXED);
    for (volatile int own = 0; own < 9; own++)
      ;
#endif
  }
}
