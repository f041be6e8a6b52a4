// A library to load at run time.
#include "../burn.h"

void library_work(double seconds);

void library_work(double seconds) {
    BURN(seconds);
}
