#include <omp.h>

#pragma omp begin declare target
/* In beside.c. */
int describe_position(void);
void set_threads(int threads);
int sum_in_region(int count, int *size);
void count_in_critical(int *counter);

/* In archived.c, which calls beside.c in turn. */
void share_loop(int *hits, int count);
int sum_with_frame(int count);
void *allocate_for_team(int bytes);
int test_from_archive(omp_nest_lock_t *lock);
#pragma omp end declare target

long sum_in_own_kernel(int count);
