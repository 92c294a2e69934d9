// VENDOR: amd
// CASE: -Xoffload-linker -mllvm=-amdgpu-lower-module-lds-strategy=table
// LOSES: "amdgpu-no-lds-kernel-id"
// CASE:
// KEEPS:
#include <omp.h>

#pragma omp begin declare target
static int total __attribute__((loader_uninitialized));
#pragma omp allocate(total) allocator(omp_pteam_mem_alloc)

__attribute__((noinline)) static void inner(int *cell) { total += *cell, *cell = total; }
__attribute__((noinline)) static void middle(int *cell) { inner(cell), ++*cell; }
__attribute__((noinline)) static void other(int *cell) { --*cell; }
void (*steps[])(int *) = {middle, other};
#pragma omp end declare target

/* LLVM looks a variable up in a table only in larger programs, unless the option above asks it to. */
void run(int *cell) {
#pragma omp target map(cell[:1])
  steps[*cell](cell);
#pragma omp target map(cell[:1])
  steps[*cell](cell + 1);
}
