// All teams would have to share the unmapped counter, and clang gives each thread one.
// COMPILER: cc
// BUILDS: O2
// TARGETS: nvptx
// LINK-ERROR: the teams of the target region of `main` at line 8 share `next`, a scalar that is not mapped
int main(void) {
  int next = 0, out[64];
#pragma omp target teams distribute parallel for
  for (int i = 0; i < 64; i++) {
    int slot;
#pragma omp atomic capture
    slot = next++;
    out[slot] = i;
  }
}
