// Usage: program RUNS TEAMS ELEMENTS_PER_THREAD...
//
// Runs the kernel at each size, and fails unless every element of the result is right.
#include "device.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

enum { MOST_ARRAYS = 16 };
// A slow kernel gets fewer runs.
enum { MOST_MILLISECONDS = 400 };

struct Launch launch;
static struct Array arrays[MOST_ARRAYS], *arrays_end = arrays;
static int most_runs;

#define EACH_ARRAY(array) for (struct Array *array = arrays; array < arrays_end; array++)

static void fail(const char *problem) {
  fprintf(stderr, "%s\n", problem);
  exit(1);
}

void wrong(double got, double wanted, long index) {
  fprintf(stderr, "wrong result at %ld: %.17g instead of %.17g\n", index, got, wanted);
  exit(1);
}

void *allocate(enum Role role, size_t bytes) {
  void *host = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (host == MAP_FAILED || arrays_end == arrays + MOST_ARRAYS)
    fail("cannot allocate an array");
  // At a GPU's sizes, page faults would take longer than all else.
  madvise(host, bytes, MADV_HUGEPAGE);
  *arrays_end++ = (struct Array){role, host, NULL, bytes};
  return host;
}

#define NOISY_INPUT(type, name)                                                                                        \
  type *name(long n) {                                                                                                 \
    long seed = (long)(arrays_end - arrays + 1) << 40;                                                                 \
    type *values = INPUT(type, n);                                                                                     \
    for (long i = 0; i < n; i++)                                                                                       \
      values[i] = noise(seed + i);                                                                                     \
    return values;                                                                                                     \
  }
NOISY_INPUT(double, doubles)
NOISY_INPUT(float, floats)
NOISY_INPUT(int, ints)

void *copy(const void *input, size_t bytes) { return memcpy(allocate(ROLE_OUTPUT, bytes), input, bytes); }

void *on_device(const void *host) {
  EACH_ARRAY(array) {
    if (array->host == host)
      return array->device;
  }
  fail("a kernel was given a pointer that is not from INPUT, OUTPUT or TOTALS");
  return NULL;
}

// Programs prepare their data at the same time, but use the GPU in turns. The one that starts them
// answers each word with a byte. With no standard input, nothing waits.
static void wait_at(const char *word) {
  puts(word);
  getchar();
}

static double microseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

int again(void) {
  static double start, run_start;
  if (launch.runs)
    printf("wall: %g\n", microseconds() - run_start);
  if (!launch.runs) {
    EACH_ARRAY(array) upload(array);
    wait_at("ready");
    start = microseconds();
  } else if (launch.runs == most_runs || microseconds() - start > MOST_MILLISECONDS * 1e3) {
    wait_at("done");
    EACH_ARRAY(array) {
      if (array->role != ROLE_INPUT && array->device)
        download(array);
    }
    return 0;
  }
  EACH_ARRAY(array) {
    if (array->role == ROLE_TOTALS)
      upload(array);
  }
  puts("run");
  run_start = microseconds();
  return ++launch.runs;
}

int main(int count, char **arguments) {
  setvbuf(stdout, NULL, _IOLBF, 0);
  int valid = count > 3;
  for (int index = 1; index < count; index++)
    valid &= atoi(arguments[index]) > 0;
  if (!valid)
    fail("usage: program RUNS TEAMS ELEMENTS_PER_THREAD...");
  most_runs = atoi(arguments[1]);
  for (int index = 3; index < count; index++) {
    launch = (struct Launch){atoi(arguments[2]), BLOCK, atoi(arguments[index]), 0};
    printf("bytes: %ld\n", run((long)launch.teams * BLOCK * launch.per_thread));
    EACH_ARRAY(array) {
      if (array->device)
        release(array);
      munmap(array->host, array->bytes);
    }
    arrays_end = arrays;
  }
}
