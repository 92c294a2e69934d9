// Each way to release waits for the cache's write-back before its store, also when a load has just
// left nothing else to wait for. The simulator reports a store that comes too early.
#include "../openmp/check.h"

enum { WAYS = 6 };

int main(void) {
  int host = 0, data[WAYS], flags[WAYS] = {0};
  for (int way = 0; way < WAYS; way++)
    data[way] = way + 1;
#pragma omp target parallel num_threads(WAYS) map(host, data, flags)
  {
    NOTE_HOST(host);
    int way = omp_get_thread_num(), *flag = &flags[way], expected = 0;
    switch (*(volatile int *)&data[way]) {
    case 1: {
#pragma omp flush
#pragma omp atomic write
      *flag = 1;
      break;
    }
    case 2:
      __atomic_thread_fence(__ATOMIC_RELEASE);
      __atomic_store_n(flag, 2, __ATOMIC_RELAXED);
      break;
    case 3:
      __atomic_store_n(flag, 3, __ATOMIC_RELEASE);
      break;
    case 4:
      __atomic_store_n(flag, 4, __ATOMIC_SEQ_CST);
      break;
    case 5:
      __scoped_atomic_fetch_add(flag, 5, __ATOMIC_ACQ_REL, __MEMORY_SCOPE_DEVICE);
      break;
    case 6:
      __atomic_compare_exchange_n(flag, &expected, 6, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
    }
  }
  for (int way = 0; way < WAYS; way++)
    expect("flag", way, way + 1, flags[way]);
  return finish(host);
}
