// Without an argument, the second region does not wait for the first, whose result it reads.
// The first is launched first, so only a late order of streams shows the fault.
#include <omp.h>
#include <stdio.h>

int main(int count, char **arguments) {
  int x = 0, seen = -1, is_done = 0;
#pragma omp target data map(x)
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 0) {
#pragma omp target nowait depend(out : x) map(alloc : x)
    x = 1;
#pragma omp taskyield
    if (count > 1) {
#pragma omp taskwait depend(in : x)
    }
#pragma omp target map(alloc : x) map(from : seen)
    seen = x;
    __atomic_store_n(&is_done, 1, __ATOMIC_RELEASE);
  } else {
    // A team of one defers nothing, and a thread at the barrier would take the task.
    while (!__atomic_load_n(&is_done, __ATOMIC_ACQUIRE)) {
    }
  }
  printf("saw %d\n", seen);
}
