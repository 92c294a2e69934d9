// CASE: -DLINKAGE=
// REFUSES: Declare the function that defines the lambdas `inline`
// CASE: -DLINKAGE=inline
// KEEPS:
template <class F> void each(F body) {
#pragma omp target teams distribute parallel for map(to : body)
  for (int i = 0; i < 4; i++)
    body(i);
}
template <class F> constexpr bool fits = sizeof(F) < 64;

int sum;
#pragma omp declare target(sum)

LINKAGE void both() {
  auto first = [](int i) { i == 0 && (sum += 10); };
  auto second = [](int i) { i == 0 && (sum *= 3); };
  static_assert(fits<decltype(second)>);
  each(first);
  each(second);
}
void run() { both(); }
