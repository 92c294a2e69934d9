// Whole structs of four floats, whose type promises an alignment of only four bytes.
// KIND: streaming
#include "harness.h"

typedef struct {
  float x, y, z, w;
} Four;

void struct_of_four(Four *to, const Four *from, int n) {
#pragma omp target teams distribute parallel for map(from : to[:n]) map(to : from[:n])
  for (int i = 0; i < n; i++) {
    Four old = from[i], turned = {old.y + 1, old.z, old.w, old.x};
    to[i] = turned;
  }
}

long run(long n) {
  float *to = OUTPUT(float, 4 * n), *from = floats(4 * n);
  RUN(struct_of_four, (Four *)to, (const Four *)from, n);
  for (long i = 0; i < 4 * n; i++)
    expect(to[i], from[i / 4 * 4 + (i + 1) % 4] + (i % 4 == 0), i);
  return 32 * n;
}
