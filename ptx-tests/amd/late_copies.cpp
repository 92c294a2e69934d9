// Small `firstprivate` objects reach their kernel when an earlier copy is still under way. libomptarget
// then reads the buffer that it has packed them in after freeing it.
// ENV: AMDSIM_LATE_COPIES=1
#include "../openmp/check.h"

struct Pair {
  long first, second;
};

struct Holder {
  long unmapped, *values, count;
};

int main(int one, char **) {
  int host = 0;
  for (int round = 0; round < 3; round++) {
    long out[5] = {0}, large[20] = {0};
    Pair pair = {11 + round, 22};
    char letters[3] = {'a', 'b', char('c' + round)};
    int sized[one + 2];
    sized[one + 1] = 7 + round, large[19] = 5;
#pragma omp target map(out, host) firstprivate(pair)
    {
      NOTE_HOST(host);
      out[0] = pair.first + pair.second;
      pair.first = 0;
    }
#pragma omp target map(out) firstprivate(letters, pair, sized)
    out[1] = letters[2] + pair.first + sized[one + 1];
#pragma omp target map(out) firstprivate(large, letters)
    out[2] = large[19] + letters[2];
#pragma omp target map(out) firstprivate(pair) nowait
    out[3] = pair.first;
#pragma omp taskwait
    // Members and a lambda's captures name their parent by its position among the arguments.
    Holder holder = {0, large, 19};
    auto first = [&] { return out[0]; };
#pragma omp target firstprivate(pair, first) map(out, holder.count, holder.values[:20])
    out[4] = pair.second + holder.values[holder.count--] + first();
    expect("before members", round, 60 + round, out[4]);
    expect("a member", round, 18, holder.count);
    expect("one object", round, 33 + round, out[0]);
    expect("several", round, 'c' + 18 + 3 * round, out[1]);
    expect("beside a large one", round, 'c' + 5 + round, out[2]);
    expect("in a deferred region", round, 11 + round, out[3]);
  }
  return finish(host);
}
