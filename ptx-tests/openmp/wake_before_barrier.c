// A lane lets another of its warp go on, and comes straight to a barrier. If
// ptxas moves the write behind the warp's wait there, a GPU hangs.
// COMPILER: cc
// BUILDS: O2 O3-lto
// AMD-SKIP: a lane spins until another lane of its wave goes on
#include "check.h"

enum { THREADS = 64, FORMS = 7 };

#define READ PRAGMA(omp atomic read) now = turn;
#define COMPARE                                                                \
  PRAGMA(omp atomic compare capture) {                                         \
    now = turn;                                                                \
    if (turn == me) { turn = -1; }                                             \
  }
#define ADD_NOTHING PRAGMA(omp atomic capture) now = turn += one - 1;
#define WRITE PRAGMA(omp atomic write) turn = me + 1;
#define INCREMENT PRAGMA(omp atomic) turn++;
#define EXCHANGE __sync_val_compare_and_swap(&turn, -1, me + 1);

#define TAKE_TURNS(form, look, release)                                        \
  turn = 0;                                                                    \
  PRAGMA(omp target parallel num_threads(THREADS) map(turn) map(from : seen[form])) { \
    int me = omp_get_thread_num(), now;                                        \
    do {                                                                       \
      look                                                                     \
    } while (now != me);                                                       \
    release                                                                    \
    PRAGMA(omp barrier)                                                        \
    seen[form][me] = turn;                                                     \
  }

#pragma omp begin declare target
static int peek(int *word) { return __atomic_load_n(word, __ATOMIC_RELAXED); }
static void pass_on(int *word) { __atomic_fetch_add(word, 1, __ATOMIC_RELAXED); }
#pragma omp end declare target

int main(int one, char **arguments) {
  int host = 0, count = 0, turn, seen[FORMS][THREADS];
  omp_lock_t lock = {0};
#pragma omp target parallel num_threads(THREADS) map(host, count, lock) map(from : seen[0])
  {
    NOTE_HOST(host);
    omp_set_lock(&lock);
    count++;
    omp_unset_lock(&lock);
#pragma omp barrier
    seen[0][omp_get_thread_num()] = count;
  }
  TAKE_TURNS(1, READ, WRITE)
  TAKE_TURNS(2, COMPARE, WRITE)
  TAKE_TURNS(3, ADD_NOTHING, WRITE)
  TAKE_TURNS(4, READ, INCREMENT)
  TAKE_TURNS(5, COMPARE, EXCHANGE)
  TAKE_TURNS(6, now = peek(&turn);, pass_on(&turn);)
  for (int i = 0; i < FORMS * THREADS; i++)
    expect("after the barrier", i, THREADS, seen[i / THREADS][i % THREADS]);
  return finish(host);
}
