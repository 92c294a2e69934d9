// A region reaches an object that its function was given or returns, although AMD's convention passes
// those by addresses on the caller's stack. A small firstprivate object arrives behind another copy.
#include "../openmp/check.h"

enum { THREADS = 70 };

#pragma omp begin declare target
struct Tally {
  int count;
  Tally(int count) : count(count) {}
  Tally(const Tally &other) : count(other.count) {}
};

__attribute__((noinline)) static Tally raised(Tally given) {
  Tally result(0);
#pragma omp parallel for num_threads(THREADS)
  for (int i = 0; i < THREADS; i++)
#pragma omp atomic
    result.count += given.count;
  return result;
}

static Tally unchanged(Tally given) { return given; }
#pragma omp end declare target

int main(int one, char **) {
  int host = 0, direct, through_pointer;
  struct {
    int first, second, third;
  } small = {2, 3, 4};
#pragma omp target map(host) map(from : direct) firstprivate(small)
  {
    NOTE_HOST(host);
    Tally result = raised(Tally(small.second));
    direct = result.count;
  }
#pragma omp target map(from : through_pointer)
  {
    Tally result = (one ? raised : unchanged)(Tally(5));
    through_pointer = result.count;
  }
  expect("in a direct call", 0, 3 * THREADS, direct);
  expect("through a pointer", 0, 5 * THREADS, through_pointer);
  return finish(host);
}
