// A libcuda.so that stands before the driver and prints each kernel's time from device events.
//
// It depends on libcuda.so.1, where dlsym finds every function that is not defined here. All
// contenders are thus timed in the same way, and the transfers around a kernel are left out.
#define DRIVER_LIBRARY "libcuda.so.1"
#include "driver_api.h"

// CUDA 13's header asks for a second version, which older drivers lack.
#undef cuEventElapsedTime
CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end);

static CUevent before, after;

static void start(CUstream stream) {
  if (!before) {
    char name[256];
    CUdevice device;
    CALL(cuCtxGetDevice, &device);
    CALL(cuDeviceGetName, name, sizeof name, device);
    printf("device: %s\n", name);
    CALL(cuEventCreate, &before, CU_EVENT_DEFAULT);
    CALL(cuEventCreate, &after, CU_EVENT_DEFAULT);
  }
  CALL(cuEventRecord, before, stream);
}

static CUresult finish(CUstream stream) {
  float milliseconds;
  CALL(cuEventRecord, after, stream);
  CALL(cuEventSynchronize, after);
  CALL(cuEventElapsedTime, &milliseconds, before, after);
  printf("milliseconds: %g\n", milliseconds);
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                        unsigned block_y, unsigned block_z, unsigned shared, CUstream stream, void **arguments,
                        void **extra) {
  start(stream);
  CALL(cuLaunchKernel, kernel, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared, stream, arguments, extra);
  return finish(stream);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  start(stream);
  CALL(cuMemcpyDtoDAsync, to, from, bytes, stream);
  return finish(stream);
}
