// go:build cgo

// The C half of the Go workloads.
void innerGo(int levels);

static volatile unsigned long counter;

void outer_c(int levels) {
    for (int i = 0; i < 200000; i++)
        counter++;
    innerGo(levels);
    counter++;
}

int tiny_c(int value) {
    return value + 1;
}
