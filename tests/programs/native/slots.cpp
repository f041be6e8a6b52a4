// C++ names and frames: templates, operators, lambdas, exceptions and `new`.
#include "../burn.h"

#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

template <typename T> struct Slot {
    OWN_FRAME void fire(const T &, const std::string &) {
        BURN(0.15);
    }
};

namespace shop {
namespace {
struct Cart {
    __attribute__((always_inline)) void weigh(int) const {
        BURN(0.15);
    }

    OWN_FRAME void operator()(int value) const {
        weigh(value);
    }
};
} // namespace

OWN_FRAME void refuse(int depth) {
    std::string reason(100, 'x');
    if (depth == 0)
        throw std::runtime_error(reason);
    refuse(depth - 1);
}

OWN_FRAME void retry() {
    for (double until = thread_seconds() + 0.15; thread_seconds() < until;) {
        try {
            refuse(5);
        } catch (const std::runtime_error &) {
            continue;
        }
    }
}

char *volatile kept;

OWN_FRAME void stock() {
    kept = new char[50000000];
}
} // namespace shop

int main() {
    Slot<int>().fire(1, "one");
    shop::Cart()(2);
    shop::retry();
    shop::stock();
}
