// Look-ups in an object's symbol tables.
#include "object/private.h"

// A function can hold smaller ones, as assembly with labelled parts does.
enum {
    MAX_NESTED_SYMBOLS = 8
};

static struct object_symbol present(const struct table *table, const struct symbol_record *record) {
    return (struct object_symbol){
        .name = table_string(table, record->name),
        .address = record->address,
        .size = record->size,
        .is_function = record->type >= SYMBOL_FUNCTION,
        .is_thread_local = record->type == SYMBOL_THREAD_LOCAL,
    };
}

// A table never changes once it is loaded.
static const struct table *load(struct object *object, enum table_kind kind) {
    pthread_mutex_lock(&object->lock);
    if (kind == TABLE_SYMBOLS)
        object_fetch_debug_files(object);
    const struct table *table = object_table(object, kind);
    pthread_mutex_unlock(&object->lock);
    return table;
}

static bool find_by_name(const struct table *table, const char *name, struct object_symbol *symbol) {
    size_t count, slot_count;
    const struct symbol_record *records = TABLE_ARRAY(table, SYMBOLS_ALL, struct symbol_record, &count);
    const uint32_t *slots = TABLE_ARRAY(table, SYMBOLS_BY_NAME, uint32_t, &slot_count);
    uint64_t hash = hash_bytes(name, strlen(name));
    for (size_t probe = 0; probe < slot_count; probe++) {
        uint32_t slot = slots[(hash + probe) & (slot_count - 1)];
        if (slot == 0 || slot > count)
            break;
        if (strcmp(table_string(table, records[slot - 1].name), name) == 0) {
            *symbol = present(table, &records[slot - 1]);
            return true;
        }
    }
    return false;
}

bool object_find_export(struct object *object, const char *name, struct object_symbol *symbol) {
    return find_by_name(load(object, TABLE_EXPORTS), name, symbol);
}

bool object_find_symbol(struct object *object, const char *name, struct object_symbol *symbol) {
    return find_by_name(load(object, TABLE_SYMBOLS), name, symbol);
}

void object_each_symbol(struct object *object, const char *prefix,
                        bool (*visit)(void *context, const struct object_symbol *symbol), void *context) {
    const struct table *table = load(object, TABLE_SYMBOLS);
    size_t count, length = strlen(prefix);
    const struct symbol_record *records = TABLE_ARRAY(table, SYMBOLS_ALL, struct symbol_record, &count);
    for (size_t i = 0; i < count; i++) {
        struct object_symbol symbol = present(table, &records[i]);
        if (strncmp(symbol.name, prefix, length) == 0 && !visit(context, &symbol))
            return;
    }
}

// The symbol whose size covers `address`, or else the nearest one below if that states no size.
static const struct symbol_record *find_by_address(const struct table *table, uint64_t address) {
    size_t count, high, low = 0;
    const struct symbol_record *records = TABLE_ARRAY(table, SYMBOLS_ALL, struct symbol_record, &count);
    const uint32_t *functions = TABLE_ARRAY(table, SYMBOLS_FUNCTIONS, uint32_t, &high);
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (functions[middle] >= count)
            return NULL;
        if (records[functions[middle]].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    for (size_t back = 1; back <= MIN(low, MAX_NESTED_SYMBOLS) && functions[low - back] < count; back++) {
        const struct symbol_record *record = &records[functions[low - back]];
        if (address - record->address < record->size)
            return record;
    }
    return low && records[functions[low - 1]].size == 0 ? &records[functions[low - 1]] : NULL;
}

static bool find_bounds(struct object *object, uint64_t address, struct object_symbol *function) {
    const struct table *table = object_table(object, TABLE_UNWIND);
    size_t high, low = 0;
    const uint64_t *base = TABLE_ARRAY(table, UNWIND_BASE, uint64_t, &high);
    const struct bounds_record *bounds = TABLE_ARRAY(table, UNWIND_FUNCTIONS, struct bounds_record, &high);
    if (!base)
        return false;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (*base + bounds[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low || address - *base - bounds[low - 1].start >= bounds[low - 1].size)
        return false;
    *function = (struct object_symbol){
        .address = *base + bounds[low - 1].start, .size = bounds[low - 1].size, .is_function = true};
    return true;
}

bool object_locate(struct object *object, uint64_t address, struct object_symbol *function, bool *is_go) {
    object_fetch_debug_files(object);
    const struct table *table = object_table(object, TABLE_SYMBOLS);
    const struct symbol_record *record = find_by_address(table, address);
    *is_go = record && record->type == SYMBOL_GO_FUNCTION;
    // A label without a size must not lend its name to the stripped functions that follow it.
    if ((!record || !record->size) && find_bounds(object, address, function) &&
        (!record || function->address > record->address))
        return true;
    if (record)
        *function = present(table, record);
    return record != NULL;
}

bool object_function_at(struct object *object, uint64_t address, struct object_symbol *function) {
    bool is_go;
    pthread_mutex_lock(&object->lock);
    bool found = object_locate(object, address, function, &is_go);
    pthread_mutex_unlock(&object->lock);
    return found;
}
