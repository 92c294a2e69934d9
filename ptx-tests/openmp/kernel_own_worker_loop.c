// The runtime's own worker loop under the optimizer, which otherwise replaces it.
// FLAGS: -mllvm -openmp-opt-disable-state-machine-rewrite
// BUILDS: O2
#include "generic_regions_num_threads.c"
