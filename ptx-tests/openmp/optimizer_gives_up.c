// OpenMPOpt runs out of iterations, and leaves kernels marked as SPMD that it has
// not rewritten.
// COMPILER: plain
// BUILDS: O2
// TARGETS: nvptx
// FLAGS: -mllvm -openmp-opt-max-iterations=2
#include "unfinished_optimizer.h"
