// CASE: -DTARGET=*(which?&&first:&&second)
// LOSES: indirectbr
// LACKS: blockaddress
// CASE: -DTARGET=first
// KEEPS:
#pragma omp begin declare target
static int choose(int which) {
  goto TARGET;
first:
  return 1;
second:
  return 2;
}
#pragma omp end declare target
void run(int *a) {
#pragma omp target map(a[:1])
  *a = choose(*a);
}
