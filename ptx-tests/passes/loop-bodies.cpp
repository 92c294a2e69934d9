// CASE: -DCALL=lambda
// GAINS: lambda in run()
// CASE: -DCALL=Add{}
// GAINS: Add::operator()
// The call of a view gives an element, and is no loop's body.
// CASE: -DCALL=View{}
// KEEPS:
int sum;
#pragma omp declare target(sum)

struct Add {
  void operator()(int i) const { sum += i; }
};

struct View {
  int &operator()(int) const { return sum; }
};

template <class F> void each(F body) {
#pragma omp target map(to : body)
  {
    // This one is the kernel's own.
    auto twice = [](int i) { return 2 * i; };
    body(twice(1));
  }
}

void run() {
  auto lambda = [](int i) { sum += i; };
  each(CALL);
}
