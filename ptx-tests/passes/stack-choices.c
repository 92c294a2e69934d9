// VENDOR: amd
// CASE: -DSTORAGE=auto
// GAINS: @llvm.amdgcn.softwqm
// CASE: -DSTORAGE=static
// KEEPS:
void run(int *cells) {
#pragma omp target map(cells[:2])
  {
    STORAGE volatile int first[64], second[64];
    first[cells[1]] = 1, second[cells[1]] = 2;
    cells[0] = (cells[0] ? first : second)[cells[1]];
  }
}
