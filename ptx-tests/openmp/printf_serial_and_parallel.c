// printf with mixed argument sizes, from serial code and from divergent threads:
// each line appears once and whole, and a barrier after it still works.
#include "check.h"
#include <string.h>
#include <unistd.h>

#define N 40

int main(void) {
  int host = 0;
  FILE *capture = tmpfile();
  int saved = dup(STDOUT_FILENO);
  if (!capture || saved < 0 || dup2(fileno(capture), STDOUT_FILENO) < 0) {
    perror("cannot capture standard output");
    return 1;
  }
#pragma omp target thread_limit(64) map(tofrom : host)
  {
    NOTE_HOST(host);
    printf("begin %d\n", N);
#pragma omp parallel num_threads(35)
    {
#pragma omp for
      for (int i = 0; i < N; i++)
        if (i % 3 != 1)
          printf("%d %lld %c %.2f %s\n", i, (1LL << 40) + i, 'a' + i % 26,
                 i / 4.0, i % 2 ? "odd" : "even");
#pragma omp single
      printf("end %d\n", N);
    }
  }
  fflush(stdout);
  dup2(saved, STDOUT_FILENO);
  rewind(capture);

  int seen[N] = {0}, begins = 0, ends = 0, others = 0;
  char line[128], want[128];
  while (fgets(line, sizeof line, capture)) {
    int known = 0;
    for (int i = 0; i < N; i++) {
      snprintf(want, sizeof want, "%d %lld %c %.2f %s\n", i, (1LL << 40) + i,
               'a' + i % 26, i / 4.0, i % 2 ? "odd" : "even");
      if (strcmp(line, want) == 0)
        known = ++seen[i];
    }
    if (strcmp(line, "begin 40\n") == 0)
      begins++;
    else if (strcmp(line, "end 40\n") == 0)
      ends++;
    else if (!known)
      others++;
  }
  expect("line from serial code", 0, 1, begins);
  expect("line from single", 0, 1, ends);
  expect("garbled lines", 0, 0, others);
  for (int i = 0; i < N; i++)
    expect("line of iteration", i, i % 3 != 1, seen[i]);
  return finish(host);
}
