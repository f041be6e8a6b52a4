// Loads a library and calls one of its functions.
#include <dlfcn.h>

int main(int argc, char **argv) {
    ((void (*)(void))dlsym(dlopen(argv[argc - 2], RTLD_NOW), argv[argc - 1]))();
    return 0;
}
