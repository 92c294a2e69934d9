// What each contender implements. A program may hold only some of them, so all are weak.
#pragma once
#ifdef __cplusplus
extern "C" {
#endif

#define KERNEL __attribute__((weak))
KERNEL void triad(double *a, const double *b, const double *c, double s, long n);
KERNEL double dot(const double *a, const double *b, long n);
KERNEL void moments(const float *x, int n, double out[4]);
KERNEL void gemv(double *y, const double *m, const double *x, int rows, int cols);
KERNEL void fork_join(double *a, int teams, int width, int steps);
KERNEL void escaping_local(double *a, int n);
KERNEL void spmv_dynamic(double *y, const int *start, const int *col, const double *val, const double *x, int n);
KERNEL void nested(double *m, int rows, int cols);
// A device-to-device copy, which shows what bandwidth the device can give.
KERNEL void copy(double *to, const double *from, long n);

enum { BLOCK = 128 };
// How many blocks a hand-written kernel launches. OpenMP gets the same through OMP_NUM_TEAMS.
extern int launch_teams;

#ifdef __cplusplus
}
#endif
