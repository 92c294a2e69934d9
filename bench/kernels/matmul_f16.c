// A product of matrices of half precision on tensor cores, with three stages of asynchronous copies.
// OPENMP: none
#include "product.h"

PRODUCT(matmul_f16, _Float16);

static _Float16 narrow(float x) { return x; }

long run(long n) { RUN_PRODUCT(matmul_f16, _Float16, n); }
