// CASE: -DKEPT=own
// GAINS: call ptr @__kmpc_alloc_shared(
// CASE: -DKEPT=(long)own
// GAINS: call ptr @__kmpc_alloc_shared(
// CASE: -DKEPT=own -DMANY
// GAINS: call ptr @__kmpc_alloc_shared(i64 160)
// CASE: -DKEPT=own[a[1]]
// KEEPS:
void run(long *a) {
#pragma omp target parallel map(a[:2])
  {
    long own[4] = {a[0], a[1]};
    a[0] = (long)(KEPT);
#ifdef MANY
#define FOUR(x) long x##0, x##1, x##2, x##3; *a++ = (long)&x##0; *a++ = (long)&x##1; *a++ = (long)&x##2; *a++ = (long)&x##3;
    FOUR(b) FOUR(c) FOUR(d) FOUR(e)
#endif
  }
}
