// dist_schedule keeps its round-robin mapping for constant and run-time chunks,
// also those that equal the block size. Without it any mapping will do, in every
// loop shape, as long as each iteration runs once.
// FLAGS: -Wno-pass-failed
// PLAIN-UNTIL: 22
// With full debug information, clang leaves a team's reduction variable on the stack.
// AMD-SKIP-BUILDS: plain-O2-g
#include "launch.h"

enum { N = 64 * 7 + 9, ROWS = 7, COLUMNS = 13, LAYERS = 5 };

typedef struct {
  int host, teams, threads, hits[N], team[N], thread[N];
} Trace;

#pragma omp begin declare target
static void visit(Trace *trace, long i) {
  NOTE_HOST(trace->host);
  if (fetch_add(&trace->hits[i], 1))
    return;
  trace->team[i] = omp_get_team_num();
  trace->thread[i] = omp_get_thread_num();
  if (i == 0)
    trace->teams = omp_get_num_teams(), trace->threads = omp_get_num_threads();
}
#pragma omp end declare target

static Trace trace;
static long sum;
static int host;

/* A chunk of 0 leaves the mapping to teams open. */
static void compare(const char *what, int trips, int chunk) {
  for (int i = 0; i < N; i++) {
    expect(what, i, i < trips, trace.hits[i]);
    if (chunk && i < trips && trace.teams)
      expect(what, -i, i / chunk % trace.teams, trace.team[i]);
  }
  expect(what, trips, (long)trips * (trips - 1) / 2, sum);
  host |= trace.host;
  trace = (Trace){0};
  sum = 0;
}

#define COMBINED(T, trips, chunk, ...)                                         \
  do {                                                                         \
    PRAGMA(omp target teams distribute parallel for num_teams(3)               \
               reduction(+ : sum) __VA_ARGS__)                                 \
    for (T i = 0; i < trips; i++)                                              \
      visit(&trace, i), sum += i;                                              \
    compare(#T " " #__VA_ARGS__, trips, chunk);                                \
  } while (0)

static void explicit_chunks(int block) {
  COMBINED(int, N, 64, thread_limit(64) dist_schedule(static, 64));
  static const int chunks[] = {1, 32, 64, 65, 128, 1000};
  for (int k = 0; k < COUNT(chunks); k++) {
    int chunk = chunks[k];
    COMBINED(int, N, chunk, thread_limit(64) dist_schedule(static, chunk));
    COMBINED(unsigned long, N, chunk,
             thread_limit(block) dist_schedule(static, chunk)
                 schedule(dynamic, 5));
  }
  /* One value as both the limit and the chunk. */
  COMBINED(unsigned, N, block, thread_limit(block) dist_schedule(static, block));

#pragma omp target teams num_teams(3) thread_limit(block) reduction(+ : sum)
  {
    stay_generic();
#pragma omp distribute parallel for dist_schedule(static, block) reduction(+ : sum)
    for (long i = 0; i < N; i++)
      visit(&trace, i), sum += i;
  }
  compare("generic, chunk of a block", N, block);

  for (int threads = 1; threads <= 35; threads += 34) {
#pragma omp target teams num_teams(3) thread_limit(block) reduction(+ : sum)
    {
      stay_generic();
#pragma omp distribute parallel for dist_schedule(static, 50) reduction(+ : sum) \
    schedule(dynamic, 3) num_threads(threads)
      for (int i = 0; i < N; i++)
        visit(&trace, i), sum += i;
    }
    compare("generic, dynamic within a chunk", N, 50);
    COMBINED(int, N, block, thread_limit(block) dist_schedule(static, block)
                                schedule(runtime) num_threads(threads));
  }
}

static void open_mappings(int block) {
  static const int trip_counts[] = {0, 1, 2, 64, 3 * 64, 3 * 64 + 1, N};
  for (int k = 0; k < COUNT(trip_counts); k++) {
    int trips = trip_counts[k];
    COMBINED(int, trips, 0, thread_limit(block));
    COMBINED(long, trips, 0, thread_limit(block) num_threads(7) schedule(static));
    COMBINED(unsigned, trips, 0, thread_limit(block) schedule(guided));
#pragma omp target teams loop reduction(+ : sum)
    for (int i = 0; i < trips; i++)
      fetch_add(&trace.hits[i], 1), sum += i;
    compare("loop", trips, 0);
#pragma omp target teams distribute simd num_teams(5) thread_limit(block) \
    reduction(+ : sum)
    for (int i = trips - 1; i >= 0; i--)
      trace.hits[i]++, sum += i;
    compare("simd", trips, 0);
  }
}

static void collapsed(int rows) {
#pragma omp target teams distribute parallel for collapse(3) num_teams(3) \
    thread_limit(40) reduction(+ : sum)
  for (int r = 0; r < rows; r++)
    for (int c = 2 * COLUMNS; c > 0; c -= 2)
      for (unsigned char l = 0; l < LAYERS; l++) {
        int i = (r * COLUMNS + c / 2 - 1) * LAYERS + l;
        visit(&trace, i), sum += i;
      }
  compare("three loops", rows * COLUMNS * LAYERS, 0);

#pragma omp target teams distribute parallel for collapse(2) num_teams(3) \
    thread_limit(32) dist_schedule(static, 32) reduction(+ : sum)
  for (int r = 0; r < rows; r++)
    for (int c = 0; c < COLUMNS; c++)
      visit(&trace, r * COLUMNS + c), sum += r * COLUMNS + c;
  compare("two loops in chunks", rows * COLUMNS, 32);

#pragma omp target parallel for collapse(2) num_threads(33) reduction(+ : sum)
  for (int r = 0; r < 4 * rows; r++)
    for (int c = 0; c <= r; c++)
      visit(&trace, r * (r + 1) / 2 + c), sum += r * (r + 1) / 2 + c;
  compare("triangle", 2 * rows * (4 * rows + 1), 0);
}

int main(int argc, char **argv) {
  explicit_chunks(63 + argc);
  open_mappings(63 + argc);
  collapsed(ROWS - 1 + argc);
  return finish(host);
}
