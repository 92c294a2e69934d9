// Every team shares the one record.
// FLAGS: -fopenmp-cuda-teams-reduction-recs-num=1
#define RECORDS 1
#include "reduction_records.h"
