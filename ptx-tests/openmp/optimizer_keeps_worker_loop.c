// Kernels that OpenMPOpt has rewritten look like those that it gave up on, so a
// main thread runs their guarded code.
// COMPILER: plain
// BUILDS: O2
// TARGETS: nvptx
// FLAGS: -mllvm -openmp-opt-disable-state-machine-rewrite
#include "unfinished_optimizer.h"
