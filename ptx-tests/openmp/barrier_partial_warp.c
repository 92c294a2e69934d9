// Explicit barriers and those ending single and sections, in teams whose last
// warp is partly filled, with and without serial code before the region.
#include "check.h"

#define MOST 80
#define ROUNDS 4

typedef struct {
  int size, ring[MOST], token, singles, masked, sections[3], stale;
} State;

#pragma omp declare target
static void exchange(State *s) {
  int me = omp_get_thread_num(), n = omp_get_num_threads(), stale = 0;
  s->ring[me] = me;
  for (int round = 1; round <= ROUNDS; round++) {
#pragma omp barrier
    int next = s->ring[(me + 1) % n];
#pragma omp single
    {
      s->token = round;
      s->singles++;
    }
    stale += s->token != round;
    s->ring[me] = next;
#pragma omp sections
    {
      s->sections[0]++;
#pragma omp section
      s->sections[1]++;
#pragma omp section
      s->sections[2]++;
    }
    stale += s->sections[me % 3] != round;
#pragma omp masked filter(n - 1)
    {
      s->size = me + 1;
      s->masked++;
    }
  }
#pragma omp atomic update
  s->stale += stale;
}
#pragma omp end declare target

static void check(const State *s, int asked, int id) {
  expect_range("threads", id, 1, asked, s->size);
  expect("stale reads", id, 0, s->stale);
  expect("single", id, ROUNDS, s->singles);
  expect("masked", id, ROUNDS, s->masked);
  for (int k = 0; k < 3; k++)
    expect("section", id * 10 + k, ROUNDS, s->sections[k]);
  for (int me = 0; me < s->size && me < MOST; me++)
    expect("ring", id * 100 + me, (me + ROUNDS) % s->size, s->ring[me]);
}

int main(void) {
  static const int sizes[] = {3, 33, 50, 79};
  int host = 0;
  for (int k = 0; k < 4; k++) {
    int asked = sizes[k];
    State direct = {0}, staged = {.singles = -99};
#pragma omp target teams num_teams(1) thread_limit(asked) \
    map(tofrom : host, direct)
#pragma omp parallel num_threads(asked)
    {
      NOTE_HOST(host);
      exchange(&direct);
    }
#pragma omp target teams num_teams(1) thread_limit(96) \
    map(tofrom : host, staged)
    {
      staged.singles += 99;
#pragma omp parallel num_threads(asked)
      {
        NOTE_HOST(host);
        exchange(&staged);
      }
    }
    check(&direct, asked, 2 * k);
    check(&staged, asked, 2 * k + 1);
  }
  return finish(host);
}
