#include "orbit.h"

double total_energy(const double *speeds, int count) {
  double total = 0;
#pragma omp target teams distribute parallel for reduction(+ : total) map(to : speeds[:count])
  for (int i = 0; i < count; i++)
    total += kinetic_energy(2, speeds[i]);
  return total;
}
