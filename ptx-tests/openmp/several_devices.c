// Each device has its own memory and variables, knows its number, and copies to its peers.
// CUDA_VISIBLE_DEVICES chooses among them. The argument is how many there must be.
// BUILDS: O2
// RUN: 3
// DEVICES: 3
// RUN: 2
// DEVICES: 3
// ENV: CUDA_VISIBLE_DEVICES=2,0
// AMD-SKIP: AMD's runtime does not read this variable
// RUN: 1
// ENV: CUDA_VISIBLE_DEVICES=0
// RUN: 0
// ENV: CUDA_VISIBLE_DEVICES= OMP_TARGET_OFFLOAD=default
// AMD-SKIP: AMD's runtime does not read this variable
// NO-KERNEL:
#include "check.h"
#include <omp.h>
#include <stdlib.h>

#pragma omp begin declare target
int visits;
#pragma omp end declare target

int main(int argc, char **argv) {
  int devices = omp_get_num_devices(), on_host = 0;
  expect("devices", 0, atoi(argv[1]), devices);
#pragma omp target map(on_host)
  on_host = omp_is_initial_device();
  expect("on the host", 0, devices == 0, on_host);

  // A token goes from the host through every device and back, and each appends its number.
  int token = 9, expected = 9, *held = &token, holder = omp_get_initial_device();
  for (int device = 0; device < devices; device++) {
    int *next = omp_target_alloc(sizeof token, device);
    expect("copy", device, 0, omp_target_memcpy(next, held, sizeof token, 0, 0, device, holder));
#pragma omp target device(device) is_device_ptr(next)
    *next = 10 * *next + omp_get_device_num() + visits++;
    held = next, holder = device, expected = 10 * expected + device;
  }
  int result = 0;
  omp_target_memcpy(&result, held, sizeof result, 0, 0, omp_get_initial_device(), holder);
  expect("token", 0, expected, result);
  return finish(0);
}
