// The flat tables that a worker makes of a file: what crosses the privilege boundary, and what the cache holds.
//
// A table is a header, a pool of strings and a few arrays of plain records. It holds no pointers, so it is used
// where it is mapped. Its maker may have been subverted: table_check() proves that the arrays lie inside it, and
// whoever follows an index or a string offset bounds it, with table_string() for one.
#pragma once

#include "base/buffer.h"
#include "base/interner.h"

// Part of every cache key. Raise it whenever a layout here, or what a parser puts into one, changes.
enum {
    TABLE_VERSION = 5
};

enum table_kind {
    TABLE_LAYOUT,
    TABLE_EXPORTS,
    TABLE_SYMBOLS,
    TABLE_UNWIND,
    TABLE_UNITS,
    TABLE_LINES,     // for the unit at the offset given as the argument
    TABLE_GO_LINES,  // for the functions that start in the block whose number is the argument
    TABLE_DEMANGLED, // its first string is the name that came with the request
    TABLE_KIND_COUNT,
};

enum {
    TABLE_MAX_ARRAYS = 4,
    GO_LINES_BLOCK_SIZE = 1 << 16
};

struct table_extent {
    uint64_t offset, size;
};

struct table_header {
    uint64_t magic;
    uint64_t size;
    struct table_extent strings;
    struct table_extent arrays[TABLE_MAX_ARRAYS];
};

// TABLE_LAYOUT. Here and below, a uint32_t that stands for text is an offset into the strings, where 0 is "".
enum {
    LAYOUT_FACTS,
    LAYOUT_SEGMENTS,
    LAYOUT_SECTIONS,
    LAYOUT_PROBES
};

struct facts_record {
    uint64_t entry;
    uint64_t tls_address, tls_size, tls_alignment;
    uint32_t soname, build_id, interpreter, go_version;
    uint32_t debug_link;             // .gnu_debuglink's file name
    uint32_t alt_link, alt_build_id; // .gnu_debugaltlink: the DWARF that dwz moved to a shared file
    uint32_t has_dwarf;
};

struct section_record {
    uint64_t address, offset, size;
    uint32_t name, unused;
};

struct probe_record {
    uint64_t address, semaphore;
    uint32_t provider, name, arguments, unused;
};

// TABLE_EXPORTS and TABLE_SYMBOLS.
enum {
    SYMBOLS_ALL,       // symbol_records; by address in TABLE_SYMBOLS
    SYMBOLS_FUNCTIONS, // indexes of those that name code, the best of each set of aliases
    SYMBOLS_BY_NAME,   // a hash table of index + 1 by hash_bytes(name), probed linearly; a power of two long
};

enum symbol_type {
    SYMBOL_DATA,
    SYMBOL_THREAD_LOCAL,
    SYMBOL_FUNCTION,
    SYMBOL_GO_FUNCTION
};

struct symbol_record {
    uint64_t address;
    uint32_t name;
    uint32_t size : 30;
    uint32_t type : 2;
};

// TABLE_UNWIND: a uint64_t, unwind_rows, and the functions that the rows describe, in order.
enum {
    UNWIND_BASE,
    UNWIND_ROWS,
    UNWIND_FUNCTIONS
};

struct bounds_record {
    uint32_t start, size; // `start` counts from the base
};

// TABLE_UNITS: which compilation unit describes an address.
enum {
    UNITS_RANGES
};

struct unit_record {
    uint64_t start, end;
    uint64_t offset; // of the unit's DIE
};

// TABLE_LINES and TABLE_GO_LINES. Lines and scopes are sorted, and each holds until the next.
enum {
    LINES_ROWS,
    LINES_SCOPES,
    LINES_CALLS
};

struct line_record {
    uint64_t address;
    uint32_t file, line;
};

struct scope_record {
    uint64_t address;
    uint64_t call; // the innermost inlined call, counted from 1; 0 for none
};

struct call_record {
    uint32_t name;       // of the inlined function
    uint32_t file, line; // where it is called
    uint32_t parent;     // the call that this one is inside, counted from 1; 0 for none
};

// A table in memory. All zeros is an empty one.
struct table {
    const struct table_header *header;
    size_t size;
};

bool table_check(const void *bytes, size_t size);
// Unmaps it.
void table_free(struct table *table);
const char *table_string(const struct table *table, uint32_t offset);
const void *table_array(const struct table *table, size_t array, size_t record_size, size_t *count);
#define TABLE_ARRAY(table, array, type, count) ((const type *)table_array(table, array, sizeof(type), count))

// How many records start at or below `address`. A record's first field is its uint64_t address.
size_t records_up_to(const void *records, size_t count, size_t record_size, uint64_t address);

// All zeros is an empty writer.
struct table_writer {
    struct buffer strings;
    struct buffer arrays[TABLE_MAX_ARRAYS];
    struct interner shared;
    u32_vector shared_offsets;
};

uint32_t table_add_string(struct table_writer *writer, struct str text);
// The same, storing each distinct text once.
uint32_t table_share_string(struct table_writer *writer, struct str text);
#define TABLE_ADD(writer, array, record) buffer_add_bytes(&(writer)->arrays[array], &(record), sizeof(record))
#define TABLE_ADD_ALL(writer, array, vector) \
    buffer_add_bytes(&(writer)->arrays[array], (vector)->items, (vector)->count *VECTOR_ITEM_SIZE(vector))
// Adds the finished table to `out`.
void table_write(struct table_writer *writer, struct buffer *out);
void table_writer_free(struct table_writer *writer);
