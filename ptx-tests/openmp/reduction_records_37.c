// A number of records that is no multiple of a warp and no power of two.
// FLAGS: -fopenmp-cuda-teams-reduction-recs-num=37
#define RECORDS 37
#include "reduction_records.h"
