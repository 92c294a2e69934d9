// CASE: -DQUALIFIER=
// LOSES: call void @llvm.memcpy
// CASE: -DQUALIFIER=volatile
// KEEPS:
typedef struct { double value; long index; } Best;
void run(double *a, QUALIFIER Best *out) {
#pragma omp target map(a[:2], out[:1])
  {
    Best first = {a[0], 0}, second = {a[1], 1};
    *out = *(first.value < second.value ? &first : &second);
  }
}
