// The number of records that clang chooses.
// BUILDS: O2
#define RECORDS 1024
#include "reduction_records.h"
