#include <stdio.h>
#include <string.h>

int main(int count, char **arguments) {
  char text[8];
#pragma omp target map(from : text)
  {
    char copy[8];
    memcpy(copy, "copy", count + 4);
    printf("device %s\n", copy);
    memcpy(text, copy, count + 4);
  }
  printf("host %s\n", text);
}
