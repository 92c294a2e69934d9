// CASE: -DVALUE=*&own
// LOSES: call align 16 ptr @__kmpc_alloc_shared(
// CASE: -DVALUE=own
// KEEPS:
#pragma omp begin declare target
static int value_of(int own) { return VALUE; }
#pragma omp end declare target
void run(int *a) {
#pragma omp target map(a[:1])
  *a = value_of(*a);
}
