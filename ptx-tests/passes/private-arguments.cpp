// VENDOR: amd
// CASE: -DPASSED=Object
// LOSES: (ptr addrspace(5) dead_on_return
// CASE: -DPASSED=Object&&
// KEEPS:
#pragma omp begin declare target
struct Object {
  int value;
  Object(int value) : value(value) {}
  Object(const Object &other) : value(other.value) {}
};
static int read(PASSED object) { return object.value; }
#pragma omp end declare target

void run(int *cell) {
#pragma omp target map(cell[:1])
  *cell = read(Object(*cell));
}
