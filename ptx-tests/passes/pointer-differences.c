// CASE: -DAS=
// GAINS: !devicertl.pointer_difference
// An address can be made again of the difference of two integers.
// CASE: -DAS=(long)
// KEEPS:
void run(char *a, char *b, long *out) {
#pragma omp target map(out[:1]) is_device_ptr(a, b)
  *out = AS a - AS b;
}
