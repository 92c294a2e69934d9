// Calls into the CUDA driver without linking to it, so that programs build where there is none.
#pragma once
#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#define QUOTE(name) #name
// cuda.h renames many functions to their current version, which is the name to look up.
#define CALL(function, ...) succeed(((__typeof__(&function))entry(QUOTE(function)))(__VA_ARGS__), #function)

static void *entry(const char *name) {
  void *library = dlopen(DRIVER_LIBRARY, RTLD_NOW);
  void *function = library ? dlsym(library, name) : NULL;
  if (!function) {
    fprintf(stderr, "%s\n", dlerror());
    exit(1);
  }
  return function;
}

static void succeed(CUresult status, const char *name) {
  if (status != CUDA_SUCCESS) {
    fprintf(stderr, "%s failed with status %d\n", name, status);
    exit(1);
  }
}
