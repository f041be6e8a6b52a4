#include "object/kernel_symbols.h"

#include "base/file.h"
#include "base/units.h"
#include "object/cache.h"

enum {
    KERNEL_SYMBOLS,
    MAX_KALLSYMS_SIZE = 256 << 20,
    LAST_SYMBOL_SIZE = 4096,
    LARGEST_FUNCTION = 1 << 18
};

// Modules and BPF programs come and go, so their names are read again, though not too often.
static const int64_t reread_interval = 30 * SECOND;

struct kernel_record {
    uint64_t address;
    uint32_t name; // 0 for data, which only ends the function before it
    uint32_t module;
};

typedef VECTOR(struct kernel_record) kernel_records;

struct kernel_symbols {
    bool is_loaded;
    struct table cached; // the kernel's own text
    struct buffer fresh; // everything, when it was last read
    int64_t read_at;
};

struct kernel_symbols *kernel_symbols_new(void) {
    return xcalloc(1, sizeof(struct kernel_symbols));
}

void kernel_symbols_free(struct kernel_symbols *symbols) {
    if (!symbols)
        return;
    table_free(&symbols->cached);
    buffer_free(&symbols->fresh);
    free(symbols);
}

static int by_address(const void *left, const void *right) {
    const struct kernel_record *a = left, *b = right;
    return a->address != b->address ? COMPARE(a->address, b->address) : COMPARE(a->name, b->name);
}

// A line is "ADDRESS TYPE NAME [MODULE]".
static void parse_line(struct str line, struct table_writer *writer, kernel_records *records) {
    struct kernel_record record = {0};
    if (!str_hex_to_u64(str_take_word(&line), &record.address) || record.address >> 63 == 0)
        return;
    struct str type = str_take_word(&line);
    struct str name = str_take_word(&line);
    struct str module = str_trim(line);
    // The padding before each function has a symbol of its own.
    if (type.length != 1 || str_starts_with(name, "__pfx_") || str_starts_with(name, "__cfi_"))
        return;
    if (strchr("tTwW", type.data[0]) && !str_is(name, "_etext"))
        record.name = table_add_string(writer, name);
    if (str_take_prefix(&module, "[") && str_take_suffix(&module, "]"))
        record.module = table_share_string(writer, module);
    vector_push(records, record);
}

static void read_kallsyms(struct kernel_symbols *symbols) {
    symbols->read_at = clock_ns(CLOCK_MONOTONIC);
    AUTO_BUFFER struct buffer text = {0};
    error_free(read_file("/proc/kallsyms", MAX_KALLSYMS_SIZE, &text));
    struct table_writer writer = {0};
    AUTO_VECTOR kernel_records records = {0};
    for (struct str rest = buffer_str(&text); rest.length;)
        parse_line(str_take_until(&rest, '\n'), &writer, &records);
    vector_sort(&records, by_address);
    TABLE_ADD_ALL(&writer, KERNEL_SYMBOLS, &records);
    symbols->fresh.length = 0;
    if (records.count)
        table_write(&writer, &symbols->fresh);
    table_writer_free(&writer);
}

// The kernel's addresses change with each boot.
static void load(struct kernel_symbols *symbols) {
    symbols->is_loaded = true;
    AUTO_BUFFER struct buffer boot = {0};
    error_free(read_file("/proc/sys/kernel/random/boot_id", 64, &boot));
    if (!boot.length)
        return;
    buffer_printf(&boot, "kallsyms %d", TABLE_VERSION);
    struct hash128 key = hash128_bytes(boot.data, boot.length);
    struct table_cache cache;
    table_cache_open(&cache);
    if (!table_cache_load(&cache, key, &symbols->cached)) {
        read_kallsyms(symbols);
        if (symbols->fresh.length)
            table_cache_save(&cache, key, buffer_str(&symbols->fresh));
    }
    table_cache_close(&cache);
}

static bool search(const struct table *table, uint64_t address, struct kernel_symbol *symbol) {
    size_t count;
    const struct kernel_record *records = TABLE_ARRAY(table, KERNEL_SYMBOLS, struct kernel_record, &count);
    size_t below = records_up_to(records, count, sizeof(*records), address);
    if (!below || !records[below - 1].name)
        return false;
    const struct kernel_record *record = &records[below - 1];
    *symbol =
        (struct kernel_symbol){table_string(table, record->name), table_string(table, record->module), record->address};
    return address - record->address < (below < count ? LARGEST_FUNCTION : LAST_SYMBOL_SIZE);
}

bool kernel_symbols_find(struct kernel_symbols *symbols, uint64_t address, struct kernel_symbol *symbol) {
    if (!symbols->is_loaded)
        load(symbols);
    if (search(&symbols->cached, address, symbol) && !symbol->module[0])
        return true;
    for (;;) {
        struct table fresh = {symbols->fresh.length ? (const void *)symbols->fresh.data : NULL, symbols->fresh.length};
        bool is_recent = symbols->read_at && clock_ns(CLOCK_MONOTONIC) - symbols->read_at < reread_interval;
        bool found = search(&fresh, address, symbol);
        if (is_recent || (found && !symbol->module[0]))
            return found;
        read_kallsyms(symbols);
    }
}
