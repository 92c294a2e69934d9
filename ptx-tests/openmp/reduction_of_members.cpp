// A combined construct reduces members that lie between others which it names.
// COMPILER: cc
#include "check.h"

struct Sums {
  int first = 5;
  long sum = 100;
  int counts[3] = {1, 1, 1};
  int lasts[2] = {0, 0};
  int scalar_last = 0;
  int *outside;
  int final = 2;
  long behind = 7;

  void run() {
#pragma omp target teams distribute parallel for reduction(+ : sum, counts[1 : 2])
    for (int i = 0; i < 100; i++)
      sum += first + final, counts[1]++;
    expect("a scalar", 0, 800, sum);
    expect("a section", 0, 101, counts[1]);

#pragma omp target parallel for reduction(+ : this->sum) map(to : first, outside[ : 4])
    for (int i = 0; i < 100; i++)
      this->sum += first * outside[i % 4];
    expect("in front of a pointer", 0, 800 + 1250, sum);

#pragma omp target teams distribute parallel for reduction(+ : sum) nowait
    for (int i = 0; i < 100; i++)
      sum -= first * final;
#pragma omp taskwait
    expect("deferred", 0, 1050, sum);

#pragma omp target teams distribute parallel for lastprivate(lasts)
    for (int i = 0; i < 100; i++)
      lasts[0] = lasts[1] = i + first * final;
    expect("an array's last value", 0, 109, lasts[1]);

#pragma omp target
#pragma omp parallel for lastprivate(scalar_last)
    for (int i = 0; i < 100; i++)
      scalar_last = i + first * final;
    expect("a scalar's last value", 0, 109, scalar_last);

#pragma omp target teams distribute parallel for reduction(+ : sum) map(sum)
    for (int i = 0; i < 100; i++)
      sum += first * final;
    expect("with a clause of its own", 0, 2050, sum);

    long local = 3;
#pragma omp target teams distribute parallel for reduction(+ : local) firstprivate(counts) nowait
    for (int i = 0; i < 100; i++)
      local += first * final + counts[0];
#pragma omp taskwait
    expect("a local, deferred", 0, 1103, local);

#if __clang_major__ >= 22
    auto &alias = lasts;
#pragma omp target
    if (first < final + 4)
      alias[1]++;
    expect("by a reference", 0, 110, lasts[1]);
#endif

    // A map of `behind` would extend what is present.
#pragma omp target data map(to : first, final)
#pragma omp target teams distribute parallel for reduction(+ : behind)
    for (int i = 0; i < 100; i++)
      behind += first + final;
    expect("behind the others", 0, 707, behind);
  }
};

int main() {
  int table[4] = {1, 2, 3, 4}, on_host = 0;
  Sums sums;
  sums.outside = table;
  sums.run();
#pragma omp target map(on_host)
  NOTE_HOST(on_host);
  return finish(on_host);
}
