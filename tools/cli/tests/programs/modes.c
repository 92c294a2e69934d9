// A generic kernel and an SPMD kernel with a data race. The exit status is the argument count.
#pragma omp begin declare target
__attribute__((noinline, weak)) int opaque(int x) { return x; }
#pragma omp end declare target

int main(int count, char **arguments) {
  int last = 0;
#pragma omp target map(tofrom : last)
  last = opaque(1);
#pragma omp target parallel num_threads(64) map(tofrom : last)
  last += 1;
  return count - 1;
}
