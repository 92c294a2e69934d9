#include "orbit.h"
#include <stdio.h>

#define COUNT 1000

int main(void) {
  double speeds[COUNT];
#pragma omp target teams distribute parallel for map(from : speeds)
  for (int i = 0; i < COUNT; i++)
    speeds[i] = i + 1;

  double energy = total_energy(speeds, COUNT);
  printf("energy = %.0f\n", energy);
  return energy != COUNT * (COUNT + 1.0) * (2 * COUNT + 1) / 6;
}
