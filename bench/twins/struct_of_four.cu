#include "twin.cuh"

struct alignas(16) Four {
  float x, y, z, w;
};

KERNEL struct_of_four(Four *__restrict__ to, const Four *__restrict__ from, int n) {
  GRID_STRIDE(int, i, n) {
    Four old = from[i];
    to[i] = {old.y + 1, old.z, old.w, old.x};
  }
}
