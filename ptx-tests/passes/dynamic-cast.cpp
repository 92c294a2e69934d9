// CASE: -DCAST=dynamic_cast
// LOSES: @__devicertl_find_part(
// CASE: -DCAST=static_cast
// KEEPS:
#pragma omp begin declare target
struct Shape { virtual int sides() { return 0; } };
struct Square : Shape { int side = 2; };
static int side_of(Shape *shape) { return CAST<Square *>(shape)->side; }
#pragma omp end declare target
void run(int *a) {
#pragma omp target map(a[:1])
  {
    Square square;
    *a = side_of(&square);
  }
}
