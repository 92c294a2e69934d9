// Debian's libomptarget compiles bitcode images with an LLVM in which it has registered no target.
// This registers NVPTX before any image is loaded. Doing so twice is harmless.
#define _GNU_SOURCE
#include <dlfcn.h>

__attribute__((constructor(100))) static void register_nvptx(void) {
  static const char *const steps[] = {
      "LLVMInitializeNVPTXTargetInfo", "LLVMInitializeNVPTXTarget",
      "LLVMInitializeNVPTXTargetMC", "LLVMInitializeNVPTXAsmPrinter"};
  for (unsigned i = 0; i < sizeof steps / sizeof *steps; i++) {
    void (*step)(void) = (void (*)(void))dlsym(RTLD_DEFAULT, steps[i]);
    if (step)
      step();
  }
}
