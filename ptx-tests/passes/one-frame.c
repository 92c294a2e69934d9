// CASE: -DALL=TEN(0)TEN(1)TEN(2)TEN(3)TEN(4)TEN(5)TEN(6)TEN(7)TEN(8)TEN(9)ONE(10)
// LOSES: alloca
// CASE: -DALL=TEN(0)TEN(1)TEN(2)TEN(3)TEN(4)TEN(5)TEN(6)TEN(7)TEN(8)TEN(9)
// KEEPS:
#define ONE(k) int own##k = *a; add(a, &own##k);
#define TEN(k) ONE(k##0_) ONE(k##1_) ONE(k##2_) ONE(k##3_) ONE(k##4_) \
  ONE(k##5_) ONE(k##6_) ONE(k##7_) ONE(k##8_) ONE(k##9_)
#pragma omp begin declare target
__attribute__((noinline)) void add(int *to, volatile int *value) { *to += *value; }
#pragma omp end declare target
void run(int *a) {
#pragma omp target map(a[:1])
  { ALL }
}
