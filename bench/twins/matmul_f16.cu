#include "tensor.cuh"

KERNEL matmul_f16(const Bits *a, long, long depth, const Bits *b, long, long, float *c, long rows, long columns) {
  product<false>(a, b, c, rows, columns, depth);
}
