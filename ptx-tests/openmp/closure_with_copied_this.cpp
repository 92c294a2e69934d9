// A closure's copy of `*this` reaches the device whole.
// COMPILER: cc
#include "check.h"

template <class Body> int mapped_sum(Body body) {
  int sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum) map(to : body)
  for (int i = 0; i < 10; i++)
    sum += body(i);
  return sum;
}

struct Line {
  int offset = 2, slope = 5, count = 10;

  void run() {
    auto at = [*this](int x) { return offset + slope * x; };
    offset = 100;
    int sum = 0, on_host = 0;
#pragma omp target map(sum, on_host)
    {
      NOTE_HOST(on_host);
      sum = at(count);
    }
    expect("beside a member", 0, 52, sum);

    sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
    for (int i = 0; i < count; i++)
      sum += at(i);
    expect("in a loop", 0, 245, sum);

#if __clang_major__ >= 22
    expect("mapped", 0, 245, mapped_sum(at));
#pragma omp target map(from : sum) map(to : at) nowait
    sum = at(3);
#pragma omp taskwait
    expect("mapped and deferred", 0, 17, sum);
#endif

    auto current = [this](int x) { return offset + x; };
#pragma omp target map(sum, this[ : 1])
    sum = current(count);
    expect("by pointer", 0, 110, sum);
    host = on_host;
  }

  int host = 0;
};

int main() {
  Line line;
  line.run();
  return finish(line.host);
}
