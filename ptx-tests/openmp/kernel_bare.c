// Bare kernels, which never start the runtime: the ompx.h routines in three
// dimensions, and dynamic shared memory there and in ordinary kernels.
// SINCE: 21
// The reference build's static LDS leaves no room for the largest launch.
// AMD-SKIP-BUILDS: reference
// ENV: LIBOMPTARGET_SHARED_MEMORY_SIZE=512
#include "device_check.h"
#include "launch.h"
#include <ompx.h>

enum { GX = 3, GY = 2, GZ = 2, BX = 5, BY = 4, BZ = 3 };
enum { BLOCKS = GX * GY * GZ, THREADS = BX * BY * BZ };

__attribute__((noinline, optnone)) static void keep_across_barrier(int *local) {
  ompx_sync_block_acq_rel();
}

/* The local escapes, so it comes from the runtime. */
__attribute__((noinline)) static int through_a_local(int value) {
  int local = value;
  keep_across_barrier(&local);
  return local;
}

static void three_dimensions(void) {
  int runs[BLOCKS][THREADS] = {{0}};
#pragma omp target teams ompx_bare num_teams(GX, GY, GZ) \
    thread_limit(BX, BY, BZ) ompx_dyn_cgroup_mem(THREADS * sizeof(int))
  {
    CHECK(ompx_grid_dim(0) == GX && ompx_grid_dim(1) == GY &&
          ompx_grid_dim(2) == GZ);
    CHECK(ompx_block_dim(0) == BX && ompx_block_dim(1) == BY &&
          ompx_block_dim(2) == BZ);
    int block =
        (ompx_block_id(2) * GY + ompx_block_id(1)) * GX + ompx_block_id(0);
    int me =
        (ompx_thread_id(2) * BY + ompx_thread_id(1)) * BX + ompx_thread_id(0);
    int other = THREADS - 1 - me;
    int *tile = llvm_omp_target_dynamic_shared_alloc();
    runs[block][me]++;
    EQUAL(me, through_a_local(me));
    tile[me] = 100 * block + me;
    ompx_sync_block_acq_rel();
    EQUAL(100 * block + other, tile[other]);
    ompx_sync_block(ompx_seq_cst);
    tile[me] = -me;
    if (me % 2) {
      dawdle(me);
      ompx_sync_block_divergent(ompx_acq_rel);
      EQUAL(-other, tile[other]);
    } else {
      ompx_sync_block_divergent(ompx_acq_rel);
      EQUAL(me + 1, -tile[me + 1]);
    }
  }
  for (int i = 0; i < BLOCKS * THREADS; i++)
    expect("runs", i, 1, runs[i / THREADS][i % THREADS]);
}

/* With one dimension, the checks' locals would go on a stack that nothing has
   set up. That is safe, but the checker reports it. */
static void votes_and_shuffles(void) {
#pragma omp target teams ompx_bare num_teams(1, 1) thread_limit(64, 2)
  {
    int width = __warpSize(), lane = ompx_thread_id(0) % width;
    uint64_t all = ~0ul >> (64 - width);
    EQUAL(0x9249249249249249 & all, ompx_ballot_sync(all, lane % 3 == 0));
    /* A lane whose source lies beyond its group keeps its own value. */
    int from = lane + 3 < width ? lane + 3 : lane;
    EQUAL(-7 * from, ompx_shfl_down_sync_i(all, -7 * lane, 3, width));
    long wide = ompx_shfl_down_sync_l(all, lane * 0x100000001, 3, width);
    EQUAL(from * 0x100000001, wide);
    from = lane % 8 < 6 ? lane + 2 : lane;
    CHECK(ompx_shfl_down_sync_f(all, lane + 0.25f, 2, 8) == from + 0.25f);
    CHECK(ompx_shfl_down_sync_d(all, lane + 0.1, 2, 8) == from + 0.1);
    if (lane < 8)
      EQUAL(0xaa, ompx_ballot_sync(0xff, lane & 1));
  }
}

#pragma omp begin declare target
/* Neither the runtime's state nor a team allocation may overlap the buffer. */
static void fill_dynamic_shared(int words) {
  int *buffer = llvm_omp_target_dynamic_shared_alloc();
  int team = omp_get_team_num();
  EQUAL(0, (uintptr_t)buffer % 16);
  int *own = omp_calloc(2, sizeof(int), omp_pteam_mem_alloc);
#pragma omp for schedule(dynamic, 64)
  for (int i = 0; i < words; i++)
    buffer[i] = team + 3 * i;
  int wrong = own[0] | own[1];
#pragma omp for
  for (int i = 0; i < words; i++)
    wrong |= buffer[i] != team + 3 * i;
  EQUAL(0, wrong);
  omp_free(own, omp_pteam_mem_alloc);
}
#pragma omp end declare target

int main(void) {
  three_dimensions();
  votes_and_shuffles();
#if __clang_major__ < 23 /* Later, libomptarget reads no such variable. */
  FOR_BOTH_MODES(mode)
  LAUNCH(mode, 2, 40, fill_dynamic_shared(512 / sizeof(int)));
#endif
#ifdef PLAIN_CLANG
  /* Its static memory, 33 KiB at -O0, leaves no room for more. */
  enum { LARGE = 15000 };
#elif __clang_major__ >= 23
  /* Its libomptarget asks the driver for no more than a kernel gets anyway. */
  enum { LARGE = 30000 };
#else
  /* More than a kernel gets without asking the driver. */
  enum { LARGE = 50000 };
#endif
#pragma omp target teams num_teams(2) thread_limit(64) ompx_dyn_cgroup_mem(LARGE)
#pragma omp parallel
  fill_dynamic_shared(LARGE / sizeof(int));
  return FINISH();
}
