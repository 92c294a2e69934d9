#pragma omp begin declare target
int leaf(void);
int middle(void) { return 2 * leaf(); }
#pragma omp end declare target
