// The tables in which HotSpot describes its own C++ types for debuggers (share/runtime/vmStructs.hpp).
// All zeros is an empty set of tables.
#pragma once

#include "base/interner.h"
#include "runtime/process.h"

struct vm_structs {
    struct interner names;
    u64_vector values;
    const char *missing; // the first name that vm_structs_need() did not find
};

// `bias` is that of `library`, the process's libjvm. False if its tables cannot be read.
bool vm_structs_read(struct vm_structs *structs, const struct process *process, struct object *library, uint64_t bias);
void vm_structs_free(struct vm_structs *structs);

// "Class::_field" gives a field's offset or a static field's address, "Class" a size, and "-XX:Flag" the address of a
// flag's value. A field that moved between versions is asked for as "Old::_name|New::_name".
bool vm_structs_find(const struct vm_structs *structs, const char *names, uint64_t *value);
// The same, giving 0 for a name that is absent.
uint64_t vm_structs_get(const struct vm_structs *structs, const char *names);
// The same, noting the absence in `missing`.
uint64_t vm_structs_need(struct vm_structs *structs, const char *names);
