// The benchmark's kernels as a CUDA programmer would write them, for blocks of 128 threads.
//
// The reductions make the same promise as the runtime's: one launch, and the same bits every time.

constexpr int BLOCK = 128, WARP = 32, WARPS = BLOCK / WARP;
constexpr unsigned ALL_LANES = ~0u;

#define KERNEL extern "C" __global__ void __launch_bounds__(BLOCK)
#define GRID_STRIDE(type, i, n) for (type i = blockIdx.x * BLOCK + threadIdx.x; i < (n); i += gridDim.x * BLOCK)

struct Sum {
  double sum = 0;

  __device__ void add(Sum other) { sum += other.sum; }
  __device__ Sum from_lane_above(int distance) const { return {__shfl_down_sync(ALL_LANES, sum, distance)}; }
};

struct alignas(8) Moments {
  double sum = 0, squares = 0;
  float low = 1e30f, high = -1e30f;

  __device__ void add(Moments other) {
    sum += other.sum, squares += other.squares;
    low = fminf(low, other.low), high = fmaxf(high, other.high);
  }
  __device__ Moments from_lane_above(int distance) const {
    return {__shfl_down_sync(ALL_LANES, sum, distance), __shfl_down_sync(ALL_LANES, squares, distance),
            __shfl_down_sync(ALL_LANES, low, distance), __shfl_down_sync(ALL_LANES, high, distance)};
  }
};

// Thread 0 gets the block's total. A barrier must separate two calls.
template <class T> __device__ T block_reduce(T value) {
  __shared__ alignas(T) char storage[WARPS * sizeof(T)];
  T *per_warp = reinterpret_cast<T *>(storage);
#pragma unroll
  for (int distance = WARP / 2; distance; distance /= 2)
    value.add(value.from_lane_above(distance));
  if (threadIdx.x % WARP == 0)
    per_warp[threadIdx.x / WARP] = value;
  __syncthreads();
  if (threadIdx.x == 0)
    for (int warp = 1; warp < WARPS; warp++)
      value.add(per_warp[warp]);
  return value;
}

// Starts as zeros, with room for a value from each block.
template <class T> struct Scratch {
  unsigned finished;
  T per_block[1];
};

// The last block to finish adds up the blocks' values.
template <class T> __device__ void grid_reduce(T value, T *out, Scratch<T> *scratch) {
  T *per_block = scratch->per_block;
  value = block_reduce(value);
  bool last = false;
  if (threadIdx.x == 0) {
    per_block[blockIdx.x] = value;
    __threadfence();
    last = atomicAdd(&scratch->finished, 1) == gridDim.x - 1;
    if (last)
      __threadfence();
  }
  if (!__syncthreads_or(last))
    return;
  T total;
  for (int block = threadIdx.x; block < gridDim.x; block += BLOCK)
    total.add(per_block[block]);
  total = block_reduce(total);
  if (threadIdx.x == 0)
    *out = total;
}

KERNEL triad(double *__restrict__ a, const double *__restrict__ b, const double *__restrict__ c, double s, long n) {
  GRID_STRIDE(long, i, n) a[i] = b[i] + s * c[i];
}

KERNEL dot(const double *__restrict__ a, const double *__restrict__ b, long n, Sum *out, Scratch<Sum> *scratch) {
  Sum mine;
  GRID_STRIDE(long, i, n) mine.sum += a[i] * b[i];
  grid_reduce(mine, out, scratch);
}

KERNEL moments(const float *__restrict__ x, int n, Moments *out, Scratch<Moments> *scratch) {
  Moments mine;
  GRID_STRIDE(int, i, n) mine.add({x[i], x[i] * x[i], x[i], x[i]});
  grid_reduce(mine, out, scratch);
}

KERNEL gemv(double *__restrict__ y, const double *__restrict__ m, const double *__restrict__ x, int rows, int cols) {
  for (int r = blockIdx.x; r < rows; r += gridDim.x) {
    const double *row = m + (long)r * cols;
    Sum mine;
    for (int c = threadIdx.x; c < cols; c += BLOCK)
      mine.sum += row[c] * x[c];
    mine = block_reduce(mine);
    if (threadIdx.x == 0)
      y[r] = mine.sum;
    __syncthreads();
  }
}

// A thread keeps its elements from step to step, so no barrier is needed.
KERNEL fork_join(double *a, int teams, int width, int steps) {
  for (int t = blockIdx.x; t < teams; t += gridDim.x)
    for (int i = threadIdx.x; i < width; i += BLOCK) {
      double value = a[t * width + i];
      for (int step = 0; step < steps; step++)
        value += 1.0 / (step + 1);
      a[t * width + i] = value;
    }
}

KERNEL escaping_local(double *a, int n) {
  GRID_STRIDE(int, i, n) {
    double v[4];
    for (int k = 0; k < 4; k++)
      v[k] = i + k;
    a[i] = v[0] + v[1] + v[2] + v[3];
  }
}

KERNEL spmv_dynamic(double *__restrict__ y, const int *__restrict__ start, const int *__restrict__ col,
                    const double *__restrict__ val, const double *__restrict__ x, int n) {
  GRID_STRIDE(int, r, n) {
    double sum = 0;
    for (int k = start[r]; k < start[r + 1]; k++)
      sum += val[k] * x[col[k]];
    y[r] = sum;
  }
}

// One flat loop, whose accesses coalesce.
KERNEL nested(double *m, int rows, int cols) { GRID_STRIDE(int, i, rows * cols) m[i] *= 2; }
