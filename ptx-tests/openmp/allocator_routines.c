// omp_alloc and its relatives with predefined allocators give small blocks that
// are distinct, aligned, zeroed or preserved as asked, and visible to the team.
#include "check.h"
#include <stdint.h>

#define LIMIT 36
#define WORDS 12

int main(void) {
  int host = 0, size = 0, team_sum = -1;
  int kept[LIMIT] = {0}, zeros[LIMIT] = {0};
  uintptr_t where[LIMIT] = {0};
  int *board = NULL;
#pragma omp target teams num_teams(1) thread_limit(LIMIT)                  \
    uses_allocators(omp_default_mem_alloc, omp_pteam_mem_alloc)            \
    map(tofrom : host, size, team_sum, kept, zeros, where) map(alloc : board)
#pragma omp parallel num_threads(LIMIT)
  {
    NOTE_HOST(host);
    int me = omp_get_thread_num(), n = omp_get_num_threads();
#pragma omp single
    {
      size = n;
      board = omp_alloc(n * sizeof(int), omp_pteam_mem_alloc);
    }
    if (board)
      board[me] = me + 1;

    int *mine = omp_alloc(WORDS * sizeof(int), omp_default_mem_alloc);
    for (int w = 0; mine && w < WORDS; w++)
      mine[w] = me * 100 + w + 1;
    void *aligned = omp_aligned_alloc(128, 128, omp_default_mem_alloc);
    where[me] = (uintptr_t)aligned;
#pragma omp barrier
    mine = omp_realloc(mine, 4 * WORDS * sizeof(int), omp_default_mem_alloc,
                       omp_default_mem_alloc);
    for (int w = 0; mine && w < WORDS; w++)
      kept[me] += mine[w] == me * 100 + w + 1;
    omp_free(mine, omp_default_mem_alloc);
    omp_free(aligned, omp_default_mem_alloc);
    omp_free(NULL, omp_default_mem_alloc);

    int *clean = omp_calloc(WORDS, sizeof(int), omp_default_mem_alloc);
    for (int w = 0; clean && w < WORDS; w++)
      zeros[me] += clean[w] == 0;
    omp_free(clean, omp_default_mem_alloc);
#pragma omp single
    if (board) {
      team_sum = 0;
      for (int t = 0; t < n; t++)
        team_sum += board[t];
      omp_free(board, omp_pteam_mem_alloc);
    }
  }
  expect_range("threads", 0, 1, LIMIT, size);
  expect("sum over the team's block", 0, size * (size + 1) / 2, team_sum);
  for (int me = 0; me < size && me < LIMIT; me++) {
    expect("words kept by omp_realloc", me, WORDS, kept[me]);
    expect("words zeroed by omp_calloc", me, WORDS, zeros[me]);
    expect("aligned block given", me, 1, where[me] != 0);
    expect("address modulo 128", me, 0, where[me] % 128);
    for (int other = 0; other < me; other++)
      expect("same block twice", me, 0, where[me] == where[other]);
  }
  return finish(host);
}
