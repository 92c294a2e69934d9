// A portability layer like RAJA's and Kokkos's: the target region is here, and wraps the user's body.
#include <type_traits>

namespace layer {
template <class Body> struct Adapter {
  Body body;
  void operator()(int i) const { body(i); }
};

template <class Call> typename std::enable_if<sizeof(Call) != 0>::type launch(int n, Call call) {
#pragma omp target teams distribute parallel for map(to : call)
  for (int i = 0; i < n; i++)
    call(i);
}

template <class Body> void forall(int n, Body body) { launch(n, Adapter<Body>{body}); }
} // namespace layer
