// What wick knows about an ELF file: its layout, unwind table, symbols, inlined calls and probes.
//
// Files are untrusted. A confined worker process parses them into flat tables, which this module maps, checks and
// caches on disk. Each table is built on first use. The workers are children of the calling process: code that
// calls waitpid(-1) must ignore ids that it does not know, and must not wait for ECHILD.
//
// Every address here is the file's own virtual address: a process's address minus object_bias().
// Every function may be called from any thread. Strings and arrays stay valid while the object is held.
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct object;
struct object_store;
struct unwind_table;

// Shares objects between processes by the identity of their files. Tables are cached in $WICK_CACHE_DIR, else in
// /var/cache/wick for root and ~/.cache/wick for other users. An empty WICK_CACHE_DIR turns the cache off.
struct object_store *object_store_new(void);
// Stops the workers and frees every object, held or not.
void object_store_free(struct object_store *store);

struct object_source {
    int fd;           // Open for reading. The store keeps a duplicate; this one stays the caller's.
    const char *path; // As the target sees it, without " (deleted)".
    int root_fd;      // The target's root directory, searched for debug files during the call; or -1.
};

// Returns the one object for this file, held until object_release(). Fails for anything but an x86-64 ELF file, or
// a precompiled .NET image.
MUST_USE struct error *object_open(struct object_store *store, const struct object_source *source,
                                   struct object **object);
// The running kernel's vDSO, named "[vdso]". Its mapping has file offset 0.
MUST_USE struct error *object_open_vdso(struct object_store *store, struct object **object);
struct object *object_hold(struct object *object);
// Accepts NULL. The store keeps the last few released objects, for programs that start again and again.
void object_release(struct object *object);

struct object_segment {
    uint64_t address;
    uint64_t offset;
    uint64_t file_size;
    uint64_t memory_size;
    uint32_t flags; // PF_R, PF_W, PF_X
    uint32_t unused;
};

struct object_info {
    uint64_t id;             // From 1, never reused by this store.
    const char *path;        // Where it was first seen.
    const char *name;        // The last part of the path.
    const char *soname;      // "" when there is none, like the next three.
    const char *build_id;    // Lower-case hexadecimal.
    const char *interpreter; // The dynamic loader; "" for a static program or a library.
    const char *go_version;  // Such as "go1.22.3"; "go" when only .gopclntab tells.
    uint64_t entry;
    uint64_t tls_address, tls_size, tls_alignment; // PT_TLS; zeros without it.
    const struct object_segment *segments;         // PT_LOAD, by address.
    size_t segment_count;
};

const struct object_info *object_info(const struct object *object);
// For pread() and for attaching uprobes through /proc/self/fd. Stays the object's.
int object_fd(const struct object *object);

// What an executable mapping of `file_offset` at `start` adds to the file's addresses.
bool object_bias(const struct object *object, uint64_t start, uint64_t file_offset, uint64_t *bias);
// Where `address` lies in the file, as a uprobe wants it.
bool object_file_offset(const struct object *object, uint64_t address, uint64_t *offset);
// Copies the file's bytes at `address`, unrelocated. False unless all of them are in the file.
bool object_read(const struct object *object, uint64_t address, void *buffer, size_t size);

struct object_section {
    uint64_t address; // 0 when the section is not loaded.
    uint64_t offset;
    uint64_t size;
};

bool object_find_section(const struct object *object, const char *name, struct object_section *section);

// The walker's table (object/unwind_table.h), from .gopclntab, .eh_frame and .debug_frame.
MUST_USE struct error *object_unwind_table(struct object *object, const struct unwind_table **table);

struct object_symbol {
    const char *name; // As the linker spells it, without a version. NULL for a function that has none.
    uint64_t address; // For a thread-local variable, its offset in the file's TLS block.
    uint64_t size;
    bool is_function;
    bool is_thread_local;
};

// Searches .dynsym alone, which is much cheaper than the next call the first time: use it to detect a runtime.
bool object_find_export(struct object *object, const char *name, struct object_symbol *symbol);
// Searches .symtab, .dynsym, MiniDebugInfo, a separate debug file and .gopclntab.
bool object_find_symbol(struct object *object, const char *name, struct object_symbol *symbol);
// Visits the symbols whose names start with `prefix`, by address, for as long as `visit` returns true.
void object_each_symbol(struct object *object, const char *prefix,
                        bool (*visit)(void *context, const struct object_symbol *symbol), void *context);
// The function around `address`. In a stripped file the unwind information still gives its bounds.
bool object_function_at(struct object *object, uint64_t address, struct object_symbol *function);

struct object_frame {
    const char *name; // Demangled, without parameters; "library+0xSTART" for a nameless function.
    const char *file; // The source file, or "".
    uint32_t line;    // 0 when unknown.
    bool inlined;     // Into the next frame.
    bool nameless;
    bool is_go;
};

enum {
    OBJECT_MAX_INLINE_DEPTH = 64
};

// Names the instruction at `address`, innermost function first, and returns how many frames it wrote: at least one.
// For a return address pass `address - 1`. This is too slow to repeat for every sample: remember the result.
size_t object_resolve(struct object *object, uint64_t address, struct object_frame frames[OBJECT_MAX_INLINE_DEPTH]);

// A USDT probe. One name may have several sites.
struct object_probe {
    const char *provider;
    const char *name;
    const char *arguments; // As the note spells them: "8@%rdi -4@16(%rbp)".
    uint64_t address;
    uint64_t semaphore; // The address of its counter, or 0.
};

size_t object_probe_count(const struct object *object);
struct object_probe object_probe_at(const struct object *object, size_t index);
