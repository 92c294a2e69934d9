// Each thread has its own copy of a `const` object, and so of its `mutable` member.
// COMPILER: cc
#include "check.h"

struct Counting {
  int table[5];
  mutable int reads;
  int at(int i) const { return ++reads, table[i]; }
};

constexpr int THREADS = 40;

// `object` gives what a read adds to its count.
template <class Object> void in_template(const Object object) {
  int seen[THREADS] = {};
#pragma omp target teams distribute parallel for firstprivate(object) map(seen)
  for (int i = 0; i < THREADS; i++)
    seen[i] = object(i);
  for (int i = 0; i < THREADS; i++)
    expect("a closure's count", i, 1, seen[i]);
}

int main() {
  const Counting counting{{1, 2, 3, 4, 5}, 7};
  int wrong = 0, on_host = 0;

#pragma omp target parallel num_threads(THREADS) firstprivate(counting) reduction(+ : wrong)
  {
    int value = counting.at(2);
#pragma omp barrier
    wrong += value != 3 || counting.reads != 8;
  }
  expect("threads with a wrong count", 0, 0, wrong);

#pragma omp target teams num_teams(3) default(firstprivate) reduction(+ : wrong)
  wrong += counting.at(4) != 5 || counting.reads != 8;
  expect("teams with a wrong count", 0, 0, wrong);

  // The threads of a region further in share the target's copy.
  int reads = 0;
#pragma omp target firstprivate(counting) map(from : reads) map(on_host)
  {
    NOTE_HOST(on_host);
#pragma omp parallel for num_threads(THREADS)
    for (int i = 0; i < THREADS; i++)
#pragma omp atomic
      counting.reads++;
    reads = counting.reads;
  }
  expect("the shared count", 0, 7 + THREADS, reads);
  expect("the host's count", 0, 7, counting.reads);

  auto step = [counting](int i) {
    int before = counting.reads;
    counting.at(i % 5);
    return counting.reads - before;
  };
  in_template(step);
  in_template([step](int i) { return step(i) * step(i + 1); });
  return finish(on_host);
}
