// Level, ancestor and team-size queries inside and after a nested parallel
// region that has its own reduction, whether or not that region is active.
#include "check.h"

#define LIMIT 40

typedef struct {
  int ran, size, inner_size, level, active, in_parallel, ancestor, outer_size;
  int root_size, too_deep, sum, id_after, size_after, level_after;
} Seen;

int main(void) {
  int host = 0, total = 0;
  Seen seen[LIMIT] = {{0}};
#pragma omp target teams num_teams(1) thread_limit(LIMIT) \
    map(tofrom : host, seen, total)
#pragma omp parallel num_threads(LIMIT) reduction(+ : total)
  {
    NOTE_HOST(host);
    int me = omp_get_thread_num(), sum = me;
    Seen *s = &seen[me];
    s->ran++;
    s->size = omp_get_num_threads();
#pragma omp parallel reduction(+ : sum)
    {
      if (omp_get_thread_num() == 0) {
        s->inner_size = omp_get_num_threads();
        s->level = omp_get_level();
        s->active = omp_get_active_level();
        s->in_parallel = omp_in_parallel() != 0;
        s->ancestor = omp_get_ancestor_thread_num(1);
        s->outer_size = omp_get_team_size(1);
        s->root_size = omp_get_team_size(0);
        s->too_deep = omp_get_ancestor_thread_num(3);
      }
#pragma omp for
      for (int i = 1; i <= 12; i++)
        sum += i * (me + 1);
    }
    s->sum = sum;
    s->id_after = omp_get_thread_num();
    s->size_after = omp_get_num_threads();
    s->level_after = omp_get_level();
    total += sum;
  }
  int size = seen[0].size, want_total = 0;
  expect_range("threads", 0, 1, LIMIT, size);
  for (int me = 0; me < LIMIT; me++) {
    Seen *s = &seen[me];
    expect("runs", me, me < size, s->ran);
    if (me >= size)
      continue;
    int active = (size > 1) + (s->inner_size > 1);
    expect_range("inner threads", me, 1, LIMIT, s->inner_size);
    expect("level", me, 2, s->level);
    expect("active level", me, active, s->active);
    expect("in parallel", me, active > 0, s->in_parallel);
    expect("ancestor at level 1", me, me, s->ancestor);
    expect("team size at level 1", me, size, s->outer_size);
    expect("team size at level 0", me, 1, s->root_size);
    expect("ancestor beyond the level", me, -1, s->too_deep);
    expect("inner sum", me, me + 78 * (me + 1), s->sum);
    expect("thread number afterwards", me, me, s->id_after);
    expect("team size afterwards", me, size, s->size_after);
    expect("level afterwards", me, 1, s->level_after);
    want_total += me + 78 * (me + 1);
  }
  expect("outer sum", 0, want_total, total);
  return finish(host);
}
