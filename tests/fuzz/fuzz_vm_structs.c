// The reader of the tables in which a JVM describes itself, on arbitrary memory.
#include "base/hash.h"
#include "object/object.h"

#include <string.h>

enum {
    PAGE = 4096,
    EXPORT_PLACES = 32
};

// Stands in for libjvm: each exported variable is one of the input's first words.
static bool find_made_up_export(struct object *library, const char *name, struct object_symbol *symbol) {
    (void)library;
    symbol->address = PAGE + hash_bytes(name, strlen(name)) % EXPORT_PLACES * 8;
    return true;
}

#define object_find_export find_made_up_export // NOLINT(readability-identifier-naming)
#include "runtime/hotspot/vm_structs.c"        // NOLINT(bugprone-suspicious-include)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// The input is the process's second page, and there is no other.
static bool read_input(const struct process *process, uint64_t address, void *buffer, size_t size) {
    const struct str *input = process->read_context;
    if (address != PAGE)
        return false;
    memset(buffer, 0, size);
    memcpy(buffer, input->data, MIN(size, input->length));
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct str input = {(const char *)data, size};
    struct process process = {.read_override = read_input, .read_context = &input};
    struct vm_structs structs = {0};
    if (size > 0 && vm_structs_read(&structs, &process, NULL, 0))
        vm_structs_need(&structs, "Method::_constMethod|Method");
    vm_structs_free(&structs);
    return 0;
}
