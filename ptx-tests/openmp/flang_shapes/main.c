// Launches the kernels of kernels.ll as flang's host code would: each iteration
// runs once, where its chunk sizes put it.
// RUN:
// RUN: unknown-mode
// STOPS: devicertl: unknown execution mode
// SINCE: 21
// UNTIL: 22
#include "../launch.h"
#include <stdint.h>

enum { MOST = 200, TEAMS = 3, THREADS = 40 };

typedef struct {
  int trips, team_chunk, thread_chunk;
  int teams, threads, cells, hits[MOST + 1], team[MOST], thread[MOST];
} Job;

#pragma omp begin declare target
void visit(Job *job, unsigned long i) {
  if (fetch_add(&job->hits[i < MOST ? i : MOST], 1) || i >= MOST)
    return;
  job->team[i] = omp_get_team_num();
  job->thread[i] = omp_get_thread_num();
  if (i == 0)
    job->teams = omp_get_num_teams(), job->threads = omp_get_num_threads();
}

void add_cell(Job *job, int i) { fetch_add(&job->cells, i); }
#pragma omp end declare target

/* libomptarget's record of a kernel, and its arguments for a launch. */
typedef struct {
  uint64_t reserved;
  uint16_t version, kind;
  uint32_t flags;
  const void *key;
  const char *name;
  uint64_t size, data;
  void *auxiliary;
} Entry;

typedef struct {
  uint32_t version, count;
  void **bases, **pointers;
  int64_t *sizes, *map_types;
  void *names, *mappers;
  uint64_t trips, flags;
  uint32_t teams[3], threads[3], dynamic_shared;
} Arguments;

int __tgt_target_kernel(void *, int64_t, int, int, const void *, Arguments *);

#define KERNEL(name)                                                           \
  __attribute__((used, section("llvm_offload_entries"), aligned(8)))           \
  static const Entry name = {0, 1, 1, 0, &name, #name}
KERNEL(parallel_do);
KERNEL(generic_parallel_do);
KERNEL(distribute);
KERNEL(combined);
KERNEL(no_loop);
KERNEL(unknown_mode);

static Job run(const Entry *kernel, int teams, Job job) {
  enum { TO_AND_FROM_AS_PARAMETER = 0x23 };
  void *pointer = &job;
  int64_t size = sizeof job, map_type = TO_AND_FROM_AS_PARAMETER;
  Arguments arguments = {3, 1, &pointer, &pointer, &size, &map_type,
                         .trips = job.trips, .teams = {teams}, .threads = {THREADS}};
  expect(kernel->name, -1, 0,
         __tgt_target_kernel(NULL, -1, teams, THREADS, kernel->key, &arguments));
  for (int i = 0; i <= MOST; i++)
    expect(kernel->name, i, i < job.trips, job.hits[i]);
  for (int i = 0; i < job.trips && job.teams; i++) {
    if (job.team_chunk)
      expect("team", i, i / job.team_chunk % job.teams, job.team[i]);
    int in_chunk = job.team_chunk ? i % job.team_chunk : i;
    if (job.thread_chunk && (job.team_chunk || teams == 1))
      expect("thread", i, in_chunk / job.thread_chunk % job.threads, job.thread[i]);
  }
  return job;
}

int main(int argc, char **argv) {
  int host = 0;
#pragma omp target map(tofrom : host)
  NOTE_HOST(host);
  if (argc > 1)
    run(&unknown_mode, 1, (Job){1});

  static const int trip_counts[] = {0, 1, 41, MOST};
  for (int k = 0; k < COUNT(trip_counts); k++) {
    int trips = trip_counts[k];
    for (int chunk = 0; chunk <= 3; chunk += 3) {
      Job job = run(&parallel_do, 1, (Job){trips, 0, chunk});
      expect("threads of a parallel do", k, trips ? THREADS : 0, job.threads);
      run(&generic_parallel_do, 1, (Job){trips, 0, chunk});
      job = run(&distribute, TEAMS, (Job){trips, chunk});
      expect("inner loops", k, trips * (40 * 39 / 2), job.cells);
      run(&combined, TEAMS, (Job){trips, 0, chunk});
      run(&combined, TEAMS, (Job){trips, 50, chunk});
    }
    run(&no_loop, 0, (Job){trips});
  }
  return finish(host);
}
