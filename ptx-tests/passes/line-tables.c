// CASE:
// GAINS: distinct !DISubprogram(
// The JIT's image is not for NVIDIA's assembler.
// CASE: -Xoffload-linker --lto-emit-llvm
// KEEPS:
__attribute__((nodebug)) static void without_lines(int *a) { *a = 1; }
void run(int *a) {
#pragma omp target map(a[:1])
  without_lines(a);
}
