// C++ objects that hold addresses, or that must not be copied as bytes.
// COMPILER: cc
#include "device_check.h"
#include <cstdint>
#include <memory>
#include <numeric>
#include <string>
#include <variant>

constexpr int N = 64;

struct Relative {
  std::uintptr_t distance;
  explicit Relative(int *to) : distance((std::uintptr_t)to - (std::uintptr_t)this) {}
  int &operator[](int i) const { return ((int *)((std::uintptr_t)this + distance))[i]; }
};

static void relative_pointer() {
#pragma omp target
  {
    int cells[N] = {};
    Relative relative(cells);
#pragma omp parallel for
    for (int i = 0; i < N; i++)
      relative[i] = 1;
    EQUAL(N, std::accumulate(cells, cells + N, 0));
  }
}

using Source = std::variant<double, int *>;
static Source source_of(int *cells, bool is_constant) {
  if (is_constant)
    return 1.5;
  return cells;
}

static void variant_holds_local_address(bool is_constant) {
#pragma omp target
  {
    int cells[N] = {};
    Source source = source_of(cells, is_constant);
#pragma omp parallel for
    for (int i = 0; i < N; i++)
      (*std::get_if<int *>(&source))[i] = 1;
    EQUAL(N, std::accumulate(cells, cells + N, 0));
  }
}

#pragma omp begin declare target
struct Count {
  void operator()(int *count) const { ++*count; }
};
using Owner = std::unique_ptr<int, Count>;
struct Sink {
  virtual void take(Owner given) { Owner kept = std::move(given); }
};

struct Shape { virtual int sides() { return 0; } };
struct Listener { virtual int hear() { return 1; } };
struct Open : Shape, public Listener {};
struct Closed : Shape, private Listener {};
static bool listens(Shape *shape) { return dynamic_cast<Listener *>(shape); }
#pragma omp end declare target

static void by_value_through_virtual() {
  int destroyed = 0;
#pragma omp target map(destroyed)
  {
    Sink sink, *pointer = &sink;
    pointer->take(Owner(&destroyed));
    EQUAL(1, destroyed);
  }
}

static void dynamic_cast_to_private_base() {
#pragma omp target
  {
    Open open;
    Closed closed;
    CHECK(listens(&open));
    CHECK(!listens(&closed));
  }
}

struct Counts {
  int own[4] = {}, *data = own;
  Counts() = default;
  Counts(const Counts &) = delete;
};
static void add(Counts &to, const Counts &from) {
  for (int i = 0; i < 4; i++)
    to.data[i] += from.data[i];
}
#pragma omp declare reduction(+ : Counts : add(omp_out, omp_in))
#pragma omp declare reduction(greatest : std::string : omp_out = omp_in > omp_out ? omp_in : omp_out)

static void reduction_of_self_pointing_object() {
#pragma omp target
  {
    Counts counts;
#pragma omp parallel for reduction(+ : counts)
    for (int i = 0; i < N; i++)
      counts.data[i % 4] += i;
    EQUAL(480, counts.data[0]);
  }
}

static void reduction_of_string() {
#pragma omp target
  {
    std::string best;
#pragma omp parallel for reduction(greatest : best) num_threads(4)
    for (int i = 0; i < 8; i++)
      best = std::max(best, std::string(1, char('a' + i)));
    EQUAL('h', best[0]);
  }
}

int main(int one, char **) {
  relative_pointer();
  variant_holds_local_address(one > 5);
  by_value_through_virtual();
  dynamic_cast_to_private_base();
  reduction_of_self_pointing_object();
  reduction_of_string();
  return FINISH();
}
