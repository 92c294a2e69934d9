// VENDOR: amd
// CASE: -DBYTES=*bytes=__builtin_alloca(*cell)
// GAINS: udiv i32
// CASE: -DBYTES=*bytes=*cell?__builtin_alloca(256):cell -O0
// LACKS: call i32 @llvm.amdgcn.wavefrontsize
// CASE: -DBYTES=bytes[256]
// KEEPS:
void run(int *cell) {
#pragma omp target map(cell[:1])
  {
    volatile char BYTES;
    bytes[*cell / 2] = 1;
  }
}
