// clang drops a global reference from device code, and names what it stands for, which is the host's.
// COMPILER: cc
// BUILDS: O0 O3-lto
// LINK-ERROR: uses `current`, which has no definition for the GPU
// LINK-ERROR: map it by its own name
int storage[8] = {1, 2, 3, 4, 5, 6, 7, 8};
int *current = storage;
int *&alias = current;
int main() {
  int sum = 0;
#pragma omp target map(to : alias[0:8]) map(sum)
  for (int i = 0; i < 8; i++)
    sum += alias[i];
  return sum != 36;
}
