// CASE: -DGROWN=realloc(malloc(4),8)
// GAINS: @__devicertl_sized_malloc(
// CASE: -DGROWN=malloc(8)
// KEEPS:
#include <stdlib.h>
void run(void **a) {
#pragma omp target map(a[:1])
  *a = GROWN;
}
