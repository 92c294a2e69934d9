// Kernels that wait for another thread, and kernels that only look alike. They are not run.
#include <atomic>

static void wait_by_recursion(std::atomic<int> *flag) {
  if (!flag->load())
    wait_by_recursion(flag);
}

int main(int n, char **) {
  int word = 0, count = 0, list[64];
  float product = 1;
  std::atomic<int> flag;
#pragma omp target parallel map(flag) // spins
  {
    while (flag.exchange(1))
      ;
    flag.fetch_sub(1);
  }
#pragma omp target parallel map(flag) // spins
  {
    for (int expected = 0; !flag.compare_exchange_weak(expected, 1);)
      expected = 0;
    flag = 0;
  }
#pragma omp target parallel map(word) // spins
  for (bool is_done = false; !is_done;)
    if (__sync_bool_compare_and_swap(&word, 0, 1))
      __atomic_store_n(&word, 0, __ATOMIC_RELEASE), is_done = true;
#pragma omp target parallel map(flag) // spins
  {
    int seen = 0;
    auto look = [&] { seen = flag.load(); };
    while (!seen)
      look();
    flag++;
  }
#pragma omp target parallel map(flag) // spins
  wait_by_recursion(&flag), flag++;
#pragma omp target teams distribute parallel for map(product)
  for (int i = 0; i < n; i++) {
#pragma omp atomic
    product *= i;
  }
#pragma omp target teams distribute parallel for map(count, list)
  for (int i = 0; i < n; i++) {
    int slot;
#pragma omp atomic capture
    slot = count++;
    if (slot < 64)
      list[slot] = i;
  }
#pragma omp target teams distribute parallel for map(flag)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      flag.fetch_xor(j); // `fetch_add` would sleep, since the kernels above share it.
}
