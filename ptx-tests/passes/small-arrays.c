// CASE: -DELEMENT=bins[a[i]&3]
// LOSES: alloca
// This access is a part of an element.
// CASE: -DELEMENT=((char*)bins)[a[i]&15]
// KEEPS:
void run(int *a, int n) {
#pragma omp target parallel map(a[:n])
  {
    int bins[4] = {0};
#pragma nounroll
    for (int i = 0; i < n; i++)
      ELEMENT = a[i + 1];
    a[0] = bins[a[1] & 3];
  }
}
