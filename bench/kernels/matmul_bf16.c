// The same product on tensor cores, of brain floats.
// OPENMP: none
#include "product.h"

PRODUCT(matmul_bf16, unsigned short);

// The inputs have no bits in the lower half.
static unsigned short narrow(float x) { return __builtin_bit_cast(unsigned, x) >> 16; }

long run(long n) { RUN_PRODUCT(matmul_bf16, unsigned short, n); }
