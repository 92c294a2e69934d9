// CASE: -DMEMBER=int*data=&own;
// GAINS: @__devicertl_has_turn(
// CASE: -DMEMBER=
// KEEPS:
struct Count { int own = 0; MEMBER };
#pragma omp declare reduction(+ : Count : omp_out.own += omp_in.own)
void run(int *a) {
#pragma omp target map(a[:1])
  {
    Count count;
#pragma omp parallel reduction(+ : count)
    count.own++;
    *a = count.own;
  }
}
