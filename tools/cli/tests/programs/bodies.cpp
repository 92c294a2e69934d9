#include "forall.hpp"
#include <omp.h>

struct Scale {
  int *data;
  void operator()(int i) const { data[i] *= 2; }
};

template <class T> void fill(T *data) {
  layer::forall(64, [=](auto i) { data[i] = i; });
}

int main(int count, char **) {
  int *data = (int *)omp_target_alloc(64 * sizeof(int), 0);
  fill(data);
  layer::forall(64, Scale{data});
  // With an argument it races, and with two it leaves the array.
  layer::forall(64, [=](int i) { data[count == 1 ? i : count == 2 ? 0 : 1 << 28] = i; });
}
