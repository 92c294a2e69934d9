// All kernels in one file, to see whether one pays for what only its neighbours use.
#include "kernels/triad.c"
#include "kernels/dot.c"
#include "kernels/moments.c"
#include "kernels/gemv.c"
#include "kernels/fork_join.c"
#include "kernels/escaping_local.c"
#include "kernels/spmv_dynamic.c"
#include "kernels/nested.c"
