// CASE: -DVALUE=i+j
// GAINS: udiv i32
// CASE: -DVALUE=__nvvm_vote_ballot_sync(1,i+j)
// KEEPS: call i32 @llvm.nvvm.vote.ballot.sync(
#ifndef __NVPTX__
#define __nvvm_vote_ballot_sync(lanes, vote) (vote)
#endif
void run(int *a, int n, int m) {
#pragma omp target teams distribute parallel for collapse(2) map(a[:n * m])
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      a[i * m + j] = VALUE;
}
