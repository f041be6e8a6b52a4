// A tiny JIT compiler. It puts two functions at one address, one after the other, and lists them for profilers.
//
//     jit map|dump|none FOLDER
#define _GNU_SOURCE
#include "burn.h"

#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// push %rbp; mov %rsp, %rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret
static const unsigned char countdown[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0xff, 0xcf, 0x75, 0xfb, 0x5d, 0xc3};

static FILE *listing;
static const char *mode;

static void put(uint64_t value, size_t size) {
    fwrite(&value, size, 1, listing);
}

static void put_record_header(uint32_t type, size_t body_size) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    put(type, 4);
    put(16 + body_size, 4);
    put((uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec, 8);
}

static void open_listing(const char *folder) {
    char path[4096];
    snprintf(path, sizeof(path), strcmp(mode, "map") == 0 ? "%s/perf-%d.map" : "%s/jit-%d.dump", folder, getpid());
    listing = fopen(strcmp(mode, "none") == 0 ? "/dev/null" : path, "w+");
    printf("%s\n", path);
    if (strcmp(mode, "dump") != 0)
        return;
    const uint32_t header[10] = {0x4a695444, 1, sizeof(header), 62, 0, (uint32_t)getpid()};
    fwrite(header, sizeof(header), 1, listing);
    fflush(listing);
    if (mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(listing), 0) == MAP_FAILED)
        perror("mmap");
}

static void dump_function(uint64_t address, const char *name, uint32_t line) {
    static const char file[] = "script.tiny";
    put_record_header(2, 32 + sizeof(file));
    put(address, 8);
    put(1, 8);
    put(address, 8);
    put(line, 8);
    fwrite(file, sizeof(file), 1, listing);

    put_record_header(0, 40 + strlen(name) + 1 + sizeof(countdown));
    put((uint64_t)getpid(), 4);
    put((uint64_t)getpid(), 4);
    put(address, 8);
    put(address, 8);
    put(sizeof(countdown), 8);
    put(line, 8);
    fwrite(name, strlen(name) + 1, 1, listing);
    fwrite(countdown, sizeof(countdown), 1, listing);
}

static void compile(void *code, const char *name, uint32_t line) {
    memcpy(code, countdown, sizeof(countdown));
    if (strcmp(mode, "dump") == 0)
        dump_function((uintptr_t)code, name, line);
    else
        fprintf(listing, "%lx %zx %s\n", (uintptr_t)code, sizeof(countdown), name);
    fflush(listing);
}

OWN_FRAME static void call_old(void (*code)(long)) {
    for (double until = thread_seconds() + 0.3; thread_seconds() < until;)
        code(3000000);
}

OWN_FRAME static void call_new(void (*code)(long)) {
    for (double until = thread_seconds() + 0.2; thread_seconds() < until;)
        code(3000000);
}

int main(int argc, char **argv) {
    if (argc != 3)
        return 2;
    mode = argv[1];
    open_listing(argv[2]);
    void *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    compile(code, "old function", 7);
    call_old(code);
    compile(code, "new function", 9);
    call_new(code);
}
