// CASE: -DMODIFIER=conditional:
// GAINS: call i64 @__devicertl_last_assignment(
// CASE: -DMODIFIER=
// KEEPS:
void run(int *a) {
  int last = 0;
#pragma omp target parallel for map(a[:8], last) lastprivate(MODIFIER last)
  for (int i = 0; i < 8; i++)
    if (a[i])
      last = i;
}
