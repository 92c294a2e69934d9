// The few calls of the CUDA driver API that run one kernel, on a GPU or on the simulator.
#pragma once
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <string>

// What is being run, for messages.
inline std::string current_code;

template <class... Arguments> int try_call(const char *name, Arguments... arguments) {
  static void *library = dlopen("libcuda.so", RTLD_NOW);
  void *function = library ? dlsym(library, name) : nullptr;
  if (!function) {
    printf("%s\n", dlerror());
    exit(1);
  }
  return reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
}

template <class... Arguments> void call(const char *name, Arguments... arguments) {
  if (int status = try_call(name, arguments...)) {
    printf("%s gave status %d for: %s\n", name, status, current_code.c_str());
    exit(1);
  }
}

// Makes the first device current and returns its compute capability.
inline int open_device() {
  int device, major, minor;
  void *context;
  call("cuInit", 0);
  call("cuDeviceGet", &device, 0);
  call("cuDevicePrimaryCtxRetain", &context, device);
  call("cuCtxSetCurrent", context);
  call("cuDeviceGetAttribute", &major, 75, device);
  call("cuDeviceGetAttribute", &minor, 76, device);
  return 10 * major + minor;
}

struct Buffer {
  uint64_t address;

  Buffer(const void *contents, size_t bytes) {
    call("cuMemAlloc_v2", &address, bytes);
    if (contents)
      call("cuMemcpyHtoD_v2", address, contents, bytes);
    else
      call("cuMemsetD8_v2", address, 0, bytes);
  }
  Buffer(const Buffer &) = delete;
  ~Buffer() { call("cuMemFree_v2", address); }
};

struct Extent {
  unsigned x = 1, y = 1, z = 1;
  unsigned count() const { return x * y * z; }
};

inline void launch(const std::string &ptx, Extent grid, Extent block, unsigned dynamic_shared, void **arguments) {
  void *module, *kernel;
  call("cuModuleLoadData", &module, ptx.c_str());
  call("cuModuleGetFunction", &kernel, module, "test");
  call("cuLaunchKernel", kernel, grid.x, grid.y, grid.z, block.x, block.y, block.z, dynamic_shared, nullptr, arguments,
       nullptr);
  call("cuCtxSynchronize");
  call("cuModuleUnload", module);
}
