#include "target/unwind.h"

#include "object/object.h"
#include "object/unwind_table.h"

#include <string.h>

// No stack is taken to be larger than this, so an address further from the copy is not on it.
enum {
    STACK_REACH = 8 << 20,
    BELOW_STACK_POINTER = 4096, // how far a walk may look
};

struct late_source {
    const struct process *process;
    struct stack_copy stack;
    uint64_t stack_top;
};

void process_find_code(const struct process *process, uint64_t address, struct walk_code *code) {
    const struct mapping *mapping = process_find_mapping(process, address);
    if (!mapping)
        return;
    code->kind = mapping->is_jit ? WALK_CODE_ANONYMOUS : WALK_CODE_FILE;
    if (!mapping->object)
        return;
    const struct unwind_table *table = NULL;
    struct error *error = object_unwind_table(mapping->object, &table);
    if (!error)
        code->rule = unwind_rows_find(table->rows, table->row_count, address - mapping->bias - table->base);
    error_free(error);
}

static void find_code(void *context, uint64_t address, struct walk_code *code) {
    process_find_code(((const struct late_source *)context)->process, address, code);
}

static bool read_late(void *context, uint64_t address, void *buffer, size_t size) {
    const struct late_source *source = context;
    uint64_t offset = address - source->stack.address;
    if (offset <= source->stack.size && size <= source->stack.size - offset) {
        memcpy(buffer, (const char *)source->stack.bytes + offset, size);
        return true;
    }
    // Code stays as it was, even in a process that has gone. The rest of the stack has moved on.
    const struct mapping *mapping = process_find_mapping(source->process, address);
    if (mapping && mapping->object)
        return object_read(mapping->object, address - mapping->bias, buffer, size);
    bool may_be_stack = address + BELOW_STACK_POINTER >= source->stack.address && address < source->stack_top;
    return (mapping || !may_be_stack) && process_read(source->process, address, buffer, size);
}

enum walk_end process_walk_copy(const struct process *process, const struct walk_registers *registers,
                                struct stack_copy stack, struct walk_frame *frames, size_t capacity, size_t *count) {
    // A thread's own data lies just above its stack, and a VM's tables may lie just above that.
    uint64_t reach = MIN(registers->thread_pointer - stack.address, (uint64_t)STACK_REACH);
    struct late_source source = {process, stack, stack.address + reach};
    struct walk_request request = {
        .source = {.context = &source, .read = read_late, .find_code = find_code},
        .process = process->walk,
        .registers = *registers,
        .is_late = true,
    };
    return walk_stack(&request, frames, capacity, count);
}
