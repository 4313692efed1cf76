// Calls library.cu: by linking, or else by loading the file that its argument names, twice.
#include <dlfcn.h>
#include <stdio.h>

#ifdef LINKED
int square_on_gpu(int);

int main(void) { printf("%d\n", square_on_gpu(7)); }
#else
int main(int argc, char **argv) {
  for (int x = 7; x < 9 && argc == 2; x++) {
    void *library = dlopen(argv[1], RTLD_NOW);
    printf("%d\n", ((int (*)(int))dlsym(library, "square_on_gpu"))(x));
    dlclose(library);
  }
}
#endif
