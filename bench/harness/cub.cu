// The kernels for which CUB has an algorithm. It chooses its own launches.
//
// CUB needs the CUDA runtime, which goes past timer.c's cuLaunchKernel and cannot use the simulator.
// So this file starts and stops the timer itself, and runs on GPUs only.
#define DRIVER_LIBRARY "libcuda.so"
#include "driver_api.h"
#include "harness.h"
#include <cstring>
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_segmented_reduce.cuh>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

static void succeed(cudaError_t status) {
  if (status != cudaSuccess) {
    fprintf(stderr, "%s\n", cudaGetErrorString(status));
    exit(1);
  }
}

// Times `algorithm`, whose first call only says how much scratch memory it needs.
template <class Algorithm> static void timed(Algorithm algorithm) {
  using Timer = void(CUstream);
  Timer *start = (Timer *)entry("start_timer"), *stop = (Timer *)entry("stop_timer");
  void *scratch = nullptr;
  size_t bytes = 0;
  succeed(algorithm(scratch, bytes));
  succeed(cudaMalloc(&scratch, bytes));
  start(nullptr);
  succeed(algorithm(scratch, bytes));
  stop(nullptr);
  succeed(cudaFree(scratch));
}

template <class T, class Input, class Combine, class Transform>
static void reduce(T *out, Input input, int n, Combine combine, Transform transform, T identity) {
  timed([&](void *scratch, size_t &bytes) {
    return cub::DeviceReduce::TransformReduce(scratch, bytes, input, out, n, combine, transform, identity);
  });
}

struct RowStart {
  int cols;
  __host__ __device__ int operator()(int row) const { return row * cols; }
};

static void row_sums(float *sums, const float *m, int rows, int cols) {
  auto starts = thrust::make_transform_iterator(thrust::counting_iterator<int>(0), RowStart{cols});
  timed([&](void *scratch, size_t &bytes) {
    return cub::DeviceSegmentedReduce::Sum(scratch, bytes, m, sums, rows, starts, starts + 1);
  });
}

static void histogram(int *bins, const unsigned char *x, int n) {
  constexpr int BINS = 256;
  int earlier[BINS], counts[BINS];
  succeed(cudaMemcpy(earlier, bins, sizeof earlier, cudaMemcpyDeviceToHost));
  timed([&](void *scratch, size_t &bytes) {
    return cub::DeviceHistogram::HistogramEven(scratch, bytes, x, bins, BINS + 1, 0, BINS, n);
  });
  // CUB starts from zero, and the check expects the counts of all runs.
  succeed(cudaMemcpy(counts, bins, sizeof counts, cudaMemcpyDeviceToHost));
  for (int bin = 0; bin < BINS; bin++)
    counts[bin] += earlier[bin];
  succeed(cudaMemcpy(bins, counts, sizeof counts, cudaMemcpyHostToDevice));
}

struct Product {
  const double *a, *b;
  __host__ __device__ double operator()(int i) const { return a[i] * b[i]; }
};

struct Moments {
  double sum, squares;
  float low, high;
};

struct MomentsOf {
  __host__ __device__ Moments operator()(float x) const { return {x, x * x, x, x}; }
};

struct Join {
  __host__ __device__ Moments operator()(Moments a, Moments b) const {
    return {a.sum + b.sum, a.squares + b.squares, fminf(a.low, b.low), fmaxf(a.high, b.high)};
  }
};

template <class T> static T at(void **arguments, int index) { return *static_cast<T *>(arguments[index]); }

void launch_twin(const char *name, void **arguments) {
  if (!strcmp(name, "dot"))
    reduce(at<double *>(arguments, 3), thrust::counting_iterator<int>(0), at<long>(arguments, 2), cuda::std::plus<>{},
           Product{at<double *>(arguments, 0), at<double *>(arguments, 1)}, 0.0);
  else if (!strcmp(name, "histogram"))
    histogram(at<int *>(arguments, 0), at<const unsigned char *>(arguments, 1), at<int>(arguments, 2));
  else if (!strcmp(name, "row_sums"))
    row_sums(at<float *>(arguments, 0), at<const float *>(arguments, 1), at<int>(arguments, 2), at<int>(arguments, 3));
  else
    reduce(at<Moments *>(arguments, 2), at<const float *>(arguments, 0), at<int>(arguments, 1), Join{}, MomentsOf{},
           Moments{0, 0, 1e30f, -1e30f});
}
