// CASE: -DNEXT=&first
// GAINS: @llvm.global_ctors
// LOSES: @first = protected global %struct.Node { ptr @second }
// CASE: -DNEXT=0
// KEEPS:
#pragma omp begin declare target
struct Node { struct Node *next; };
extern struct Node first;
struct Node second = {NEXT}, first = {&second};
#pragma omp end declare target
void run(int *a) {
#pragma omp target map(a[:1])
  *a = first.next->next == &first;
}
