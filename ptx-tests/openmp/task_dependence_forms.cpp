// Every kind of dependence, with iterators and depend objects.
// COMPILER: cc
#include "device_check.h"
#include "launch.h"

#pragma omp begin declare target
__attribute__((noinline)) static void dependences() {
  int x = 0, y = 0, sum = 0, cells[3] = {};
  omp_depend_t on_x;
#pragma omp depobj(on_x) depend(out : x)
#pragma omp task depend(depobj : on_x) shared(x)
  x = 4;
#pragma omp depobj(on_x) update(in)
  for (int k = 0; k < 3; k++) {
#pragma omp task depend(depobj : on_x) depend(mutexinoutset : y) shared(x, y)
    y += x;
#pragma omp task depend(in : x) depend(inoutset : sum) depend(out : cells[k]) \
    shared(x, sum, cells)
    fetch_add(&sum, x), cells[k] = k + x;
  }
#pragma omp depobj(on_x) destroy
#pragma omp task depend(iterator(k = 0 : 3), in : cells[k]) depend(inout : x) \
    shared(x, cells)
  x = cells[0] + cells[1] + cells[2];
#pragma omp taskwait depend(in : x, y)
  EQUAL(15, x);
  EQUAL(12, y);
#pragma omp task depend(out : omp_all_memory) shared(sum)
  sum *= 2;
#pragma omp taskwait depend(in : sum) nowait
#pragma omp taskwait
  EQUAL(24, sum);
}
#pragma omp end declare target

int main() {
  FOR_BOTH_MODES(mode)
  LAUNCH(mode, 2, 34, dependences());
#pragma omp target
  dependences();
  return FINISH();
}
