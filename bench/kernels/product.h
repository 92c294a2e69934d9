// What the products of matrices in tiles of 64 x 64 share.
#pragma once
#include "harness.h"

enum { TILE = 64, COLUMNS = 4 * TILE, DEPTH = 2 * TILE };

// Leaves no block without a tile.
static inline long product_rows(long n) {
  long rows = n / (2 * COLUMNS), tiles = (rows + TILE - 1) / TILE * (COLUMNS / TILE);
  if (tiles < launch.teams)
    launch.teams = tiles;
  return rows;
}

static inline void expect_product(const float *c, const float *a, const float *b, long rows) {
  for (long row = 0; row < rows; row++) {
    float sums[COLUMNS] = {0};
    for (int k = 0; k < DEPTH; k++)
      for (int x = 0; x < COLUMNS; x++)
        sums[x] += a[row * DEPTH + k] * b[k * COLUMNS + x];
    for (int x = 0; x < COLUMNS; x++)
      expect(c[row * COLUMNS + x], sums[x], row * COLUMNS + x);
  }
}

// Runs `kernel`, whose factors have that `type`, and returns the bytes that it must move.
#define RUN_PRODUCT(kernel, type, n)                                                                                   \
  long rows = product_rows(n);                                                                                         \
  float *c = OUTPUT(float, rows * COLUMNS), *a = floats(rows * DEPTH), *b = floats(DEPTH * COLUMNS);                   \
  type *left = INPUT(type, rows * DEPTH), *right = INPUT(type, DEPTH * COLUMNS);                                       \
  for (long i = 0; i < rows * DEPTH; i++)                                                                              \
    left[i] = narrow(a[i]);                                                                                            \
  for (long i = 0; i < DEPTH * COLUMNS; i++)                                                                           \
    right[i] = narrow(b[i]);                                                                                           \
  RUN(kernel, left, rows, DEPTH, right, DEPTH, COLUMNS, c, rows, COLUMNS);                                             \
  expect_product(c, a, b, rows);                                                                                       \
  return rows * (4 * COLUMNS + sizeof(type) * DEPTH)

#define PRODUCT(kernel, type) void kernel(const type *a, long, long, const type *b, long, long, float *c, long, long)
