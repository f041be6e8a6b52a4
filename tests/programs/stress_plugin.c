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

// As in any large library, this puts the dynamic section on a page that is mapped only once, and so is relocated.
void (*const handlers[2048])(void) = {run};
