#ifndef ORBIT_H
#define ORBIT_H

#ifdef __cplusplus
extern "C" {
#endif

#pragma omp begin declare target
double kinetic_energy(double mass, double speed);
#pragma omp end declare target

double total_energy(const double *speeds, int count);

#ifdef __cplusplus
}
#endif

#endif
