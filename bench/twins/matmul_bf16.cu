#include "tensor.cuh"

KERNEL matmul_bf16(const Bits *a, long, long depth, const Bits *b, long, long, float *c, long rows, long columns) {
  product<true>(a, b, c, rows, columns, depth);
}
