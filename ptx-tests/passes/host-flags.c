// CASE: -finstrument-functions -Wl,--unresolved-symbols=ignore-all
// LOSES: "instrument-function-entry"
// CASE:
// KEEPS:
void run(int *a) {
#pragma omp target map(a[:1])
  *a = 1;
}
