// A library for `stress dlopen`, built once for each name that -DWORK gives to its busy function.
#include "burn.h"

#ifndef WORK
#define WORK plugin_work
#endif

OWN_FRAME void WORK(void) {
    BURN(0.003);
}

void run(void) {
    WORK();
    __asm__ volatile("");
}
