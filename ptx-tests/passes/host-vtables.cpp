// CASE: -DKIND=virtual
// GAINS: call void @__devicertl_check_vtable(
// CASE: -DKIND=
// KEEPS:
#pragma omp begin declare target
struct Shape { KIND int sides() { return 0; } };
static int sides_of(Shape &shape) { return shape.sides(); }
#pragma omp end declare target
void run(int *a) {
#pragma omp target map(a[:1])
  {
    Shape shape;
    *a = sides_of(shape);
  }
}
