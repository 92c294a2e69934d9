// How taskloop cuts a loop under each clause, its empty and backward loops, and
// task reductions that nest, span arrays or need the original item.
// FLAGS: -Wno-pass-failed
// PLAIN-ENV: LIBOMPTARGET_STACK_SIZE=4096
// For AMD, plain clang's `simd` lets the vectorizer lose updates of a task's reduction.
// AMD-SKIP-BUILDS: plain-O0
// SINCE: 20
#include "device_check.h"
#include "launch.h"

enum { N = 47 };

#pragma omp begin declare target
/* Each task counts from zero in its own firstprivate copy, which shows the cuts. */
struct Cuts {
  int position[N], tasks, smallest, largest, final_size;

  void measure() {
    tasks = largest = 0, smallest = N;
    for (int i = 0; i < N; i++) {
      tasks += position[i] == 0;
      if (i == N - 1 || position[i + 1] == 0) {
        final_size = position[i] + 1;
        largest = final_size > largest ? final_size : largest;
        smallest = final_size < smallest ? final_size : smallest;
      }
    }
  }
};

#define CUT(...)                                                               \
  PRAGMA(omp taskloop firstprivate(count) shared(cuts) __VA_ARGS__)            \
  for (int i = 0; i < N; i++)                                                  \
    cuts.position[i] = count++;                                                \
  cuts.measure()

static void clauses(int size) {
  Cuts cuts;
  int count = 0, most = size < N ? size : N;
  CUT(grainsize(size));
  IN_RANGE(most, N, cuts.smallest);
  IN_RANGE(1, 2 * size - 1, cuts.largest);
  CUT(grainsize(strict : size));
  EQUAL((N + size - 1) / size, cuts.tasks);
  EQUAL(most, cuts.largest);
  EQUAL((N - 1) % size + 1, cuts.final_size);
  CUT(num_tasks(size) if (0));
  EQUAL(most, cuts.tasks);
  CUT(num_tasks(strict : size));
  EQUAL(most, cuts.tasks);
  EQUAL(N / most, cuts.final_size);
  EQUAL((N + most - 1) / most, cuts.largest);
}

struct Tracked {
  int *alive;
  explicit Tracked(int *alive) : alive(alive) { fetch_add(alive, 1); }
  Tracked(const Tracked &other) : Tracked(other.alive) {}
  ~Tracked() { fetch_add(alive, -1); }
};

static void loop_shapes(int size) {
  int runs = 0, alive = 0;
  unsigned long last = 0;
#pragma omp taskloop shared(runs) num_tasks(3)
  for (int i = size; i < size; i++)
    fetch_add(&runs, 1000);
#pragma omp taskloop shared(runs) lastprivate(last) grainsize(2)
  for (unsigned long i = ~0ul; i > ~0ul - 5 * size; i -= 5)
    fetch_add(&runs, 1), last = i;
  EQUAL(size, runs);
  /* These are empty too, but their trip counts wrap around to billions. */
#pragma omp taskloop shared(runs) grainsize(1)
  for (unsigned i = size; i < unsigned(size); i++)
    fetch_add(&runs, 1000);
#pragma omp taskloop shared(runs) grainsize(strict : 2)
  for (int i = size + 40; i < size; i += 4)
    fetch_add(&runs, 1000);
#pragma omp taskloop shared(runs) grainsize(3)
  for (unsigned long i = size + 40; i < size; i += 4)
    fetch_add(&runs, 1000);
  EQUAL(~0ul - 5 * (size - 1), last);
  {
    Tracked tracked(&alive);
#pragma omp taskloop collapse(2) nogroup untied final(1) num_tasks(4) \
    firstprivate(tracked) shared(runs)
    for (int i = 0; i < 3; i++)
      for (int j = 0; j < 5; j++)
        fetch_add(&runs, (omp_in_final() && tracked.alive) * (i * 5 + j));
#pragma omp taskwait
  }
  EQUAL(size + 105, runs);
  EQUAL(0, alive);
}

struct Scaled {
  long value, scale;
};
#pragma omp declare reduction(add : Scaled : omp_out.value += omp_in.value)    \
    initializer(omp_priv = Scaled{0, omp_orig.scale})

static void reductions(int size) {
  int outer = 1, inner = 100, bins[4] = {1, 2, 3, 4};
  Scaled scaled = {5, size};
#pragma omp taskgroup task_reduction(+ : outer, bins) task_reduction(add : scaled)
  {
    for (int k = 0; k < 4; k++) {
#pragma omp task in_reduction(+ : outer, bins) in_reduction(add : scaled)
      {
        outer += 1, bins[k] += 10 * k, scaled.value += scaled.scale;
#pragma omp task in_reduction(+ : outer)
        outer += 10;
#pragma omp taskwait
      }
    }
#pragma omp taskgroup task_reduction(min : inner)
#pragma omp taskloop in_reduction(+ : outer) in_reduction(min : inner) num_tasks(3)
    for (int i = 0; i < 9; i++)
      outer += 100, inner = 50 - i < inner ? 50 - i : inner;
    EQUAL(42, inner);
  }
  EQUAL(945, outer);
  EQUAL(1 + 12 + 23 + 34, bins[0] + bins[1] + bins[2] + bins[3]);
  EQUAL(34, bins[3]);
  EQUAL(5 + 4 * size, scaled.value);
}

__attribute__((noinline)) static void every_form(int size) {
  clauses(size);
  loop_shapes(size);
  reductions(size);
}
#pragma omp end declare target

int main() {
  FOR_BOTH_MODES(mode)
  LAUNCH(mode, 1, 6, every_form(1 + omp_get_thread_num() * omp_get_thread_num() * 2));

  int total = 3, size = 0, by_loop = 0;
#pragma omp target map(tofrom : total, size, by_loop)
  {
    every_form(10);
#pragma omp parallel num_threads(35) reduction(task, + : total)
    {
      total += 1;
#pragma omp task in_reduction(+ : total)
      total += 10;
#pragma omp masked
      size = omp_get_num_threads();
    }
#pragma omp parallel masked taskloop simd reduction(+ : by_loop) grainsize(8)
    for (int i = 0; i < N; i++)
      by_loop += i;
  }
  expect("task modifier on parallel", 0, 3 + 11 * size, total);
  expect("parallel masked taskloop", 0, N * (N - 1) / 2, by_loop);
  return FINISH();
}
