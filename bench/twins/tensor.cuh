// A product on tensor cores: tiles of 64 x 64 x 32 in three stages, and 32 x 32 sums in each warp.
#pragma once
#include "twin.cuh"

constexpr int TILE = 64, DEPTH = 32, STAGES = 3, PADDING = 8, IN_COPY = 8;
using Bits = unsigned short;

inline __device__ unsigned shared_address(const void *pointer) { return __cvta_generic_to_shared(pointer); }

// What is beyond the matrix becomes zeros.
template <int ROWS, int COLUMNS>
__device__ void start_copy(Bits (&to)[ROWS][COLUMNS + PADDING], const Bits *from, int height, int width, int top, int left) {
  constexpr int ACROSS = COLUMNS / IN_COPY;
#pragma unroll
  for (int pass = 0; pass < ROWS * ACROSS / BLOCK; pass++) {
    int y = threadIdx.x / ACROSS + pass * (BLOCK / ACROSS), x = threadIdx.x % ACROSS * IN_COPY;
    int bytes = top + y < height && left + x < width ? 16 : 0;
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(&to[y][x])),
                 "l"(from + (top + y) * width + left + x), "r"(bytes));
  }
}

#define LOAD_MATRICES(modifier, words, row)                                                                            \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" modifier ".shared.b16 {%0, %1, %2, %3}, [%4];"                          \
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])                                        \
               : "r"(shared_address(row)))

#define MULTIPLY(type, d, a, b)                                                                                        \
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32." type "." type ".f32 "                                          \
               "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                                       \
               : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])                                                        \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"((b)[0]), "r"((b)[1]))

template <bool IS_BRAIN> __device__ void product(const Bits *a, const Bits *b, float *__restrict__ c, int rows, int columns, int depth) {
#if __CUDA_ARCH__ < 800
  __trap();
#else
  __shared__ alignas(16) Bits from_a[STAGES][TILE][DEPTH + PADDING], from_b[STAGES][DEPTH][TILE + PADDING];
  const unsigned across = (columns + TILE - 1) / TILE, tiles = (rows + TILE - 1) / TILE * across;
  const int lane = threadIdx.x % WARP, own_y = threadIdx.x / WARP / 2 * 32, own_x = threadIdx.x / WARP % 2 * 32;
  const int steps = (depth + DEPTH - 1) / DEPTH, load_y = lane % 16, load_x = lane / 16 * 8;
  for (unsigned tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
    const int top = tile / across * TILE, left = tile % across * TILE;
    auto start = [&](int step, int slot) {
      if (step < steps) {
        start_copy<TILE, DEPTH>(from_a[slot], a, rows, depth, top, step * DEPTH);
        start_copy<DEPTH, TILE>(from_b[slot], b, depth, columns, step * DEPTH, left);
      }
      asm volatile("cp.async.commit_group;");
    };
    float sums[2][4][4] = {};
    start(0, 0), start(1, 1);
    for (int step = 0, full = 0, free = STAGES - 1; step < steps; step++) {
      asm volatile("cp.async.wait_group 1;" ::: "memory");
      __syncthreads();
      start(step + STAGES - 1, free);
#pragma unroll
      for (int k = 0; k < DEPTH; k += 16) {
        unsigned p[4], q[2][4];
        LOAD_MATRICES(".trans", q[0], &from_b[full][k + load_y][own_x + load_x]);
        LOAD_MATRICES(".trans", q[1], &from_b[full][k + load_y][own_x + 16 + load_x]);
#pragma unroll
        for (int y = 0; y < 2; y++) {
          LOAD_MATRICES("", p, &from_a[full][own_y + 16 * y + load_y][k + load_x]);
#pragma unroll
          for (int x = 0; x < 4; x++)
            if (IS_BRAIN)
              MULTIPLY("bf16", sums[y][x], p, q[x / 2] + x % 2 * 2);
            else
              MULTIPLY("f16", sums[y][x], p, q[x / 2] + x % 2 * 2);
        }
      }
      free = full, full = full + 1 == STAGES ? 0 : full + 1;
    }
    __syncthreads();
    const int row = top + own_y + lane / 4, column = left + own_x + lane % 4 * 2;
    auto store = [&](auto exists) {
#pragma unroll
      for (int i = 0; i < 16; i++) {
        int y = i / 4 * 8, x = i % 4 * 8;
        const float *pair = &sums[y / 16][x / 8][y / 8 % 2 * 2];
        // The width is a multiple of 8, so a pair is aligned, and inside or outside as a whole.
        if (exists(row + y, column + x))
          *(float2 *)(c + (row + y) * columns + column + x) = {pair[0], pair[1]};
      }
    };
    if (top + TILE <= rows && left + TILE <= columns)
      store([](int, int) { return true; });
    else
      store([=](int y, int x) { return y < rows && x < columns; });
  }
#endif
}
