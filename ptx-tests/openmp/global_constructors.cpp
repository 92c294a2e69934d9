// Constructors and destructors of device globals run in kernels that never start
// the runtime, and may still use all of it.
// PRINTS: destroyed on the device after 36 uses, sum 45
#include "device_check.h"
#include "launch.h"

#pragma omp begin declare target
struct Table {
  int thread, size, level, inner_level, teams, in_final, uses = 0;
  int *cells;
  omp_nest_lock_t lock;

  Table() {
    thread = omp_get_thread_num(), size = omp_get_num_threads();
    level = omp_get_level(), teams = omp_get_num_teams();
    cells = static_cast<int *>(omp_calloc(10, sizeof(int)));
    omp_init_nest_lock(&lock);
    int step = 1;
#pragma omp parallel num_threads(4)
    {
#pragma omp for schedule(dynamic)
      for (int i = 0; i < 10; i++)
        cells[i] += i * step;
#pragma omp single
      inner_level = omp_get_level();
    }
#pragma omp task final(1)
    in_final = omp_in_final();
#pragma omp taskwait
#pragma omp critical
    use();
  }

  void use() {
    omp_set_nest_lock(&lock);
    uses++;
    omp_unset_nest_lock(&lock);
  }

  ~Table() {
    if (omp_is_initial_device())
      return;
    int sum = 100 * omp_get_level() + omp_get_thread_num();
    omp_free(omp_alloc(8, omp_pteam_mem_alloc));
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < 10; i++)
      sum += cells[i];
    printf("destroyed on the device after %d uses, sum %d\n", uses, sum);
    omp_free(cells);
  }
};

Table table;
int after_table = table.cells[9] + omp_get_level();
#pragma omp end declare target

int main() {
#pragma omp target parallel for num_threads(35)
  for (int i = 0; i < 35; i++) {
#if defined __AMDGCN__ && defined PLAIN_CLANG /* Only the link step lets lanes contend for a lock. */
#pragma omp critical
#endif
    table.use();
    CHECK(table.thread == 0 && table.size == 1 && table.teams == 1);
    CHECK(table.level == 0 && table.inner_level == 1 && table.in_final);
    EQUAL(i % 10, table.cells[i % 10]);
    EQUAL(9, after_table);
  }
  return FINISH();
}
