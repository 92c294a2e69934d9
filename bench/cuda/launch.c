// The host side of the hand-written kernels. Like a target region, each call maps its data afresh.
#define DRIVER_LIBRARY "libcuda.so"
#include "../driver_api.h"
#include "../kernels.h"

enum { MOST_BUFFERS = 8, SCRATCH_BYTES = 1 << 20 };

static const char PTX[] = {
#embed <module.ptx>
    , 0};

static CUmodule module;
static struct {
  CUdeviceptr device;
  void *result;
  size_t bytes;
} buffers[MOST_BUFFERS];
static int buffer_count;

__attribute__((constructor)) static void open_device(void) {
  CUdevice device;
  CUcontext context;
  CALL(cuInit, 0);
  CALL(cuDeviceGet, &device, 0);
  CALL(cuDevicePrimaryCtxRetain, &context, device);
  CALL(cuCtxSetCurrent, context);
  CALL(cuModuleLoadData, &module, PTX);
}

// A buffer that starts as `input` and ends up in `result`. Either may be null.
static CUdeviceptr *map(const void *input, void *result, size_t bytes) {
  CUdeviceptr *device = &buffers[buffer_count].device;
  buffers[buffer_count].result = result;
  buffers[buffer_count++].bytes = bytes;
  CALL(cuMemAlloc, device, bytes);
  if (input)
    CALL(cuMemcpyHtoD, *device, input, bytes);
  return device;
}

static void unmap_all(void) {
  while (buffer_count) {
    int last = --buffer_count;
    if (buffers[last].result)
      CALL(cuMemcpyDtoH, buffers[last].result, buffers[last].device, buffers[last].bytes);
    CALL(cuMemFree, buffers[last].device);
  }
}

static CUdeviceptr *scratch(void) {
  static char zeros[SCRATCH_BYTES];
  return map(zeros, NULL, sizeof zeros);
}

static void launch(const char *name, void **arguments) {
  CUfunction kernel;
  CALL(cuModuleGetFunction, &kernel, module, name);
  CALL(cuLaunchKernel, kernel, launch_teams, 1, 1, BLOCK, 1, 1, 0, NULL, arguments, NULL);
  unmap_all();
}

#define TO(array, count) map(array, NULL, (count) * sizeof *(array))
#define FROM(array, count) map(NULL, array, (count) * sizeof *(array))
#define TOFROM(array, count) map(array, array, (count) * sizeof *(array))
#define LAUNCH(...) launch(__func__, (void *[]){__VA_ARGS__})

void triad(double *a, const double *b, const double *c, double s, long n) {
  LAUNCH(FROM(a, n), TO(b, n), TO(c, n), &s, &n);
}

double dot(const double *a, const double *b, long n) {
  double sum;
  LAUNCH(TO(a, n), TO(b, n), &n, FROM(&sum, 1), scratch());
  return sum;
}

void moments(const float *x, int n, double out[4]) {
  struct {
    double sum, squares;
    float low, high;
  } total;
  LAUNCH(TO(x, n), &n, FROM(&total, 1), scratch());
  out[0] = total.sum, out[1] = total.squares, out[2] = total.low, out[3] = total.high;
}

void gemv(double *y, const double *m, const double *x, int rows, int cols) {
  LAUNCH(FROM(y, rows), TO(m, (long)rows * cols), TO(x, cols), &rows, &cols);
}

void fork_join(double *a, int teams, int width, int steps) {
  LAUNCH(TOFROM(a, teams * width), &teams, &width, &steps);
}

void escaping_local(double *a, int n) { LAUNCH(FROM(a, n), &n); }

void spmv_dynamic(double *y, const int *start, const int *col, const double *val, const double *x, int n) {
  LAUNCH(FROM(y, n), TO(start, n + 1), TO(col, start[n]), TO(val, start[n]), TO(x, n), &n);
}

void nested(double *m, int rows, int cols) { LAUNCH(TOFROM(m, rows * cols), &rows, &cols); }

void copy(double *to, const double *from, long n) {
  CALL(cuMemcpyDtoDAsync, *FROM(to, n), *TO(from, n), n * sizeof *to, NULL);
  unmap_all();
}
