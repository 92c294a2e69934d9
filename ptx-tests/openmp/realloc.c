// realloc keeps the contents of a block from any allocating function, and gives
// the old block back.
// COMPILER: cc
// BUILDS: O0 O2
// ENV: LIBOMPTARGET_HEAP_SIZE=65536
#include "device_check.h"
#include "launch.h"
#include <stdlib.h>
#include <string.h>

int main(void) {
#pragma omp target parallel num_threads(3)
  {
    int me = omp_get_thread_num(), *list = me == 0 ? NULL : me == 1 ? malloc(1) : calloc(2, 1);
    for (int length = 1; length <= 200; length++) {
      list = realloc(list, length * sizeof *list);
      list[length - 1] = me + length;
    }
    EQUAL(2 * me + 201, list[0] + list[199]);
    list = realloc(list, 2 * sizeof *list);
    EQUAL(me + 2, list[1]);
    /* The optimizer may pretend that a block which nothing uses was allocated. */
    void *volatile refused = realloc(list, (size_t)1 << (40 + me));
    CHECK(!refused);
    EQUAL(me + 1, list[0]);
    free(list);
    char *text = realloc(strdup("abc"), 100);
    EQUAL(0, strcmp(strcat(text, "d"), "abcd"));
    free(text);
  }
  return FINISH();
}
