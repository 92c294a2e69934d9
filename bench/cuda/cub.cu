// The two reductions by CUB's DeviceReduce, which chooses its own launches.
//
// CUB needs the CUDA runtime, which goes past timer.c and cannot use the simulator. So this file
// prints its own times, and runs on GPUs only.
#include "../kernels.h"
#include <cstdio>
#include <cstdlib>
#include <cub/device/device_reduce.cuh>
#include <thrust/iterator/counting_iterator.h>

static void succeed(cudaError_t status) {
  if (status != cudaSuccess) {
    fprintf(stderr, "%s\n", cudaGetErrorString(status));
    exit(1);
  }
}

template <class T> struct Buffer {
  T *data;

  explicit Buffer(size_t count, const T *input = nullptr) {
    succeed(cudaMalloc(&data, count * sizeof(T)));
    if (input)
      succeed(cudaMemcpy(data, input, count * sizeof(T), cudaMemcpyHostToDevice));
  }
  Buffer(const Buffer &) = delete;
  ~Buffer() { cudaFree(data); }
};

template <class T, class Input, class Combine, class Transform>
static T reduce(Input input, int n, Combine combine, Transform transform, T identity) {
  Buffer<T> out(1);
  size_t bytes = 0;
  auto run = [&](void *scratch) {
    succeed(cub::DeviceReduce::TransformReduce(scratch, bytes, input, out.data, n, combine, transform, identity));
  };
  run(nullptr);
  Buffer<char> scratch(bytes);

  cudaEvent_t before, after;
  succeed(cudaEventCreate(&before));
  succeed(cudaEventCreate(&after));
  succeed(cudaEventRecord(before));
  run(scratch.data);
  succeed(cudaEventRecord(after));
  T total;
  succeed(cudaMemcpy(&total, out.data, sizeof total, cudaMemcpyDeviceToHost));
  float milliseconds;
  succeed(cudaEventElapsedTime(&milliseconds, before, after));
  printf("milliseconds: %g\n", milliseconds);
  succeed(cudaEventDestroy(before));
  succeed(cudaEventDestroy(after));
  return total;
}

struct Product {
  const double *a, *b;
  __host__ __device__ double operator()(int i) const { return a[i] * b[i]; }
};

double dot(const double *a, const double *b, long n) {
  Buffer<double> device_a(n, a), device_b(n, b);
  return reduce(thrust::counting_iterator<int>(0), n, cuda::std::plus<>{}, Product{device_a.data, device_b.data}, 0.0);
}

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

void moments(const float *x, int n, double out[4]) {
  Buffer<float> device_x(n, x);
  Moments total = reduce(device_x.data, n, Join{}, MomentsOf{}, Moments{0, 0, 1e30f, -1e30f});
  out[0] = total.sum, out[1] = total.squares, out[2] = total.low, out[3] = total.high;
}
