#pragma omp begin declare target
void count_all(int *counter) {
#pragma omp atomic
  ++*counter;
#pragma omp barrier
}
int peek(const int *value) { return *value; }
#pragma omp end declare target
