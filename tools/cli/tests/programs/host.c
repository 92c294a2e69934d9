// Host code alone. It calls `first`, then `second` of each library that an argument names.
#include <dlfcn.h>
#include <stdio.h>

int first(void);

int main(int count, char **libraries) {
  printf("first %d\n", first());
  for (int i = 1; i < count; i++) {
    void *library = dlopen(libraries[i], RTLD_NOW);
    if (!library)
      return puts(dlerror());
    int (*second)(void) = (int (*)(void))dlsym(library, "second");
    int opened = second();
    printf("second %d, first %d\n", opened, first());
  }
}
