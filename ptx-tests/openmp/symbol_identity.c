// A function, a literal and a variable are each one thing in all kernels of a program.
// COMPILER: cc
// SINCE: 21
#include "device_check.h"
#include <string.h>

#pragma omp begin declare target
int counts[4];
extern int old_counts[4] __attribute__((alias("counts")));
size_t (*spans[])(const char *, const char *) = {strspn, strcspn};
static const char *const phases[] = {"solid", "liquid", "gas"};
struct Node { const struct Node *next; int value; };
struct Node head = {&head, 1};
const struct Node ring[] = {{&ring[1], 2}, {&ring[0], 3}};
static int déjà_vu = 4;
__attribute__((noinline)) int répéter(void) { return déjà_vu++; }

static int enter(void) {
  static int depth_of_dynamic_environment;
  return ++depth_of_dynamic_environment;
}
#pragma omp end declare target

int main(int one, char **words) {
#pragma omp target
  {
    counts[one] = 5;
    EQUAL(5, old_counts[one]);
  }
#pragma omp target
  for (int i = 0; i < 2; i++)
    EQUAL(i, spans[i] == strcspn);
#pragma omp target teams distribute parallel for
  for (int i = 0; i < 30; i++)
    EQUAL(i % 3 == 1, phases[i % 3] == phases[1]);
#pragma omp target
  EQUAL(1, enter());
#pragma omp target
  EQUAL(2, enter());
#pragma omp target
  {
    CHECK(head.next == &head && ring[one].next->next == &ring[1]);
    const struct Node *node = &ring[one - 1];
    EQUAL(3, node->next->value);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    EQUAL(4, répéter());
  }
  return FINISH();
}
