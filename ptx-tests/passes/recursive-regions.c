// CASE: -DTHEN=_Pragma(PARALLEL)
// LOSES: norecurse
// CASE: -DTHEN=
// KEEPS: norecurse
#define PARALLEL "omp parallel"

#pragma omp begin declare target
void descend(int levels) {
  if (levels > 0) {
    THEN
    descend(levels - 1);
  }
}
#pragma omp end declare target

void run(int levels) {
#pragma omp target
  descend(levels);
}
