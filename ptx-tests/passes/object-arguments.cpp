// CASE: -DDESTRUCTOR=~Owner(){*to=0;}
// LOSES: byval(%struct.Owner) align 8 %agg.tmp
// CASE: -DDESTRUCTOR=
// KEEPS:
#pragma omp begin declare target
struct Owner { int *to; DESTRUCTOR };
int take(Owner given) { return *given.to; }
int give(Owner &owner) { return take(owner); }
#pragma omp end declare target
void run(int *a) {
#pragma omp target map(a[:1])
  {
    Owner owner{a};
    *a = give(owner);
  }
}
