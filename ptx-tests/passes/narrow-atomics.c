// CASE: -DUPDATED=count
// GAINS: global i16 0, align 4
// CASE: -DUPDATED=total
// KEEPS:
#pragma omp begin declare target
short count;
int total;
#pragma omp end declare target
void run(void) {
#pragma omp target
#pragma omp atomic
  UPDATED += 1;
}
