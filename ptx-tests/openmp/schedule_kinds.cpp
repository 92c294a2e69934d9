// Every schedule in all four integer types and both modes: each iteration runs
// once, in the chunks and the order that the schedule promises.
#include "launch.h"

enum { MOST = 150 };
enum Kind { Default, Blocks, Cyclic, Simd, Dynamic, Guided, Auto, Runtime };

struct Case {
  Kind clause;
  int chunk;
  omp_sched_t runtime_kind;
  Kind behaves_as;
};

static const Case cases[] = {
    {Default, 1, omp_sched_auto, Auto},
    {Blocks, 1, omp_sched_auto, Blocks},
    {Cyclic, 4, omp_sched_auto, Cyclic},
    {Simd, 4, omp_sched_auto, Auto},
    {Dynamic, 1, omp_sched_auto, Dynamic},
    {Dynamic, 7, omp_sched_auto, Dynamic},
    {Guided, 1, omp_sched_auto, Guided},
    {Guided, 5, omp_sched_auto, Guided},
    {Auto, 1, omp_sched_auto, Auto},
    {Runtime, 0, omp_sched_static, Blocks},
    {Runtime, 3, omp_sched_static, Cyclic},
    {Runtime, 6, omp_sched_dynamic, Dynamic},
    {Runtime, 3, omp_sched_guided, Guided},
    {Runtime, 0, omp_sched_auto, Auto},
};

struct Trace {
  int host, threads, backwards, hits[MOST + 1], owner[MOST + 1];
};
struct Traces {
  Trace by_type[4];
};

#pragma omp begin declare target
__attribute__((noinline)) static void visit(Trace &trace, unsigned long long i,
                                            int &previous) {
  int at = i < MOST ? i : MOST;
  if (fetch_add(&trace.hits[at], 1) == 0)
    trace.owner[at] = omp_get_thread_num();
  if (at < previous)
    fetch_add(&trace.backwards, 1);
  previous = at;
}

#define LOOP(...)                                                              \
  PRAGMA(omp for __VA_ARGS__)                                                  \
  for (T i = 0; i < trips; i++)                                                \
    visit(trace, i, previous);                                                 \
  break

template <typename T>
__attribute__((noinline)) static void run(Trace &trace, Kind clause, T chunk,
                                          T trips) {
  int previous = 0;
  NOTE_HOST(trace.host);
  if (omp_get_thread_num() == 0)
    trace.threads = omp_get_num_threads();
  switch (clause) {
  case Default: LOOP();
  case Blocks: LOOP(schedule(monotonic : static));
  case Cyclic: LOOP(schedule(static, chunk));
  case Simd: LOOP(schedule(simd : static, chunk));
  case Dynamic: LOOP(schedule(monotonic : dynamic, chunk));
  case Guided: LOOP(schedule(nonmonotonic : guided, chunk));
  case Auto: LOOP(schedule(auto));
  case Runtime: LOOP(schedule(runtime));
  }
}

static void run_each_type(Traces &traces, const Case &loop, int trips) {
  if (loop.clause == Runtime)
    omp_set_schedule(loop.runtime_kind, loop.chunk);
  run<int>(traces.by_type[0], loop.clause, loop.chunk, trips);
  run<unsigned>(traces.by_type[1], loop.clause, loop.chunk, trips);
  run<long>(traces.by_type[2], loop.clause, loop.chunk, trips);
  run<unsigned long>(traces.by_type[3], loop.clause, loop.chunk, trips);
}
#pragma omp end declare target

static void compare(const Trace &trace, const Case &loop, int trips, int id) {
  for (int i = 0; i <= MOST; i++)
    expect("hits", id, i < trips, trace.hits[i]);
  if (loop.clause >= Blocks && loop.clause <= Dynamic)
    expect("steps backwards in a monotonic loop", id, 0, trace.backwards);
  int runs_of[MOST] = {0};
  for (int start = 0, end; start < trips; start = end) {
    int owner = trace.owner[start];
    for (end = start; end < trips && trace.owner[end] == owner; end++)
      if (loop.behaves_as == Cyclic)
        expect("round robin", id, end / loop.chunk % trace.threads, owner);
    if (loop.behaves_as == Blocks) {
      expect("blocks of one thread", id, 1, ++runs_of[owner]);
      expect_range("size of a block", id, 1, trips / trace.threads + 1,
                   end - start);
    }
    if (loop.behaves_as == Dynamic)
      expect("start of a chunk", id, 0, start % loop.chunk);
    if (loop.behaves_as == Guided && end < trips)
      expect_range("size of a guided chunk", id, loop.chunk, trips, end - start);
  }
}

int main() {
  static const int shapes[][2] = {{1, 9},   {5, 0},     {5, 1},
                                  {37, 20}, {37, MOST}, {64, 128}};
  int host = 0;
  FOR_BOTH_MODES(mode)
  for (int s = 0; s < COUNT(shapes); s++)
    for (int c = 0; c < COUNT(cases); c++) {
      Case loop = cases[c];
      int threads = shapes[s][0], trips = shapes[s][1];
      Traces traces = {};
      LAUNCH(mode, 1, threads, run_each_type(traces, loop, trips));
      for (int type = 0; type < 4; type++) {
        compare(traces.by_type[type], loop, trips,
                mode * 10000 + s * 1000 + c * 10 + type);
        host |= traces.by_type[type].host;
      }
    }
  return finish(host);
}
