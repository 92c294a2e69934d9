// What C++ needs from a library: std::vector, aligned new, local statics with
// destructors, and a stop in place of an exception.
// RUN:
// RUN: range
// STOPS: out_of_range
// RUN: length too
// STOPS: length_error
#include "device_check.h"
#include "launch.h"
#include <new>
#include <stdint.h>
#include <vector>

#pragma omp begin declare target
struct alignas(256) Aligned {
  int value = 3;
};

struct Shape {
  virtual int corners() const = 0;
  virtual ~Shape() {}
};
struct Square : Shape {
  int corners() const override { return 4; }
};

struct Counter {
  int count;
  Counter() : count(omp_get_level() + 10) {}
  ~Counter() { count = -1; }
};

static int next_count() {
  static Counter counter;
  return counter.count++;
}

static void aligned_new(int me) {
  Aligned *one = new Aligned, *many = new Aligned[me + 1];
  Aligned *careful = new (std::nothrow) Aligned;
  volatile uintptr_t addresses =
      uintptr_t(one) | uintptr_t(many) | uintptr_t(careful);
  EQUAL(0, addresses % alignof(Aligned));
  EQUAL(9, one->value + many[me].value + careful->value);
  delete one;
  delete[] many;
  delete careful;
}
#pragma omp end declare target

static int last_of_vector(size_t reserved, int count, int index) {
  std::vector<int> values;
  values.reserve(reserved);
  for (int i = 0; i < count; i++)
    values.push_back(3 * i);
  return values.at(index);
}

int main(int argc, char **) {
#pragma omp target parallel num_threads(argc > 1 ? 1 : 34)
  {
    int me = omp_get_thread_num();
    EQUAL(3 * me, last_of_vector(argc == 3 ? ~size_t(0) : 1, me + 1,
                                 argc == 2 ? me + 1 : me));
    aligned_new(me);
    Shape *volatile shape = new Square;
    EQUAL(4, shape->corners());
    delete shape;
  }
#pragma omp target
  {
    EQUAL(10, next_count());
    EQUAL(11, next_count());
  }
  return FINISH();
}
