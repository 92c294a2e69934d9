// CASE: -DFIRST=
// GAINS: to ptr addrspace(1)
// The kernel may have stored the address of a local there.
// CASE: -DFIRST=views[i].data=&own
// KEEPS:
typedef struct { double *data; } View;
void run(View *views, int n) {
#pragma omp target teams distribute parallel for map(views[:n])
  for (int i = 0; i < n; i++) {
    double own = 0;
    FIRST;
    *views[n - 1 - i].data += 1;
  }
}
