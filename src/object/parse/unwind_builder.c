#include "object/parse/unwind_builder.h"

static bool is_described(const struct unwind_builder *builder, uint32_t start, uint32_t end) {
    size_t low = 0, high = builder->settled;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (builder->spans.items[middle].end <= start)
            low = middle + 1;
        else
            high = middle;
    }
    return low < builder->settled && builder->spans.items[low].start < end;
}

bool unwind_begin_function(struct unwind_builder *builder, uint64_t start, uint64_t end) {
    if (start < builder->base || start >= end || end - builder->base >= UINT32_MAX)
        return false;
    struct unwind_span span = {(uint32_t)(start - builder->base), (uint32_t)(end - builder->base),
                               (uint32_t)builder->rows.count, 0};
    if (is_described(builder, span.start, span.end))
        return false;
    vector_push(&builder->spans, span);
    return true;
}

static bool same_rule(const struct unwind_rule *a, const struct unwind_rule *b) {
    return a->offset == b->offset && a->kind == b->kind && a->reg == b->reg && a->fp_slot == b->fp_slot &&
           a->bx_slot == b->bx_slot;
}

void unwind_add_rule(struct unwind_builder *builder, uint64_t address, struct unwind_rule rule) {
    struct unwind_span *span = &vector_last(&builder->spans);
    uint64_t pc = address - builder->base;
    if (pc < span->start || pc >= span->end || (span->row_count && pc < vector_last(&builder->rows).pc))
        return;
    if (span->row_count && vector_last(&builder->rows).pc == pc) {
        builder->rows.count--;
        span->row_count--;
    }
    if (span->row_count && same_rule(&vector_last(&builder->rows).rule, &rule))
        return;
    vector_push(&builder->rows, (struct unwind_row){(uint32_t)pc, rule});
    span->row_count++;
}

static int by_start(const void *left, const void *right) {
    const struct unwind_span *a = left, *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->first_row, b->first_row);
}

void unwind_settle(struct unwind_builder *builder) {
    if (builder->settled == builder->spans.count)
        return;
    vector_sort(&builder->spans, by_start);
    size_t kept = 0;
    VECTOR_FOR_EACH(span, &builder->spans) {
        struct unwind_span *last = kept ? &builder->spans.items[kept - 1] : NULL;
        if (last && span->start == last->start)
            continue;
        // A signal trampoline's entry starts a byte early, which may be inside its neighbour.
        if (last)
            last->end = MIN(last->end, span->start);
        builder->spans.items[kept++] = *span;
    }
    builder->settled = builder->spans.count = kept;
}

void unwind_write(struct unwind_builder *builder, struct table_writer *table) {
    unwind_settle(builder);
    TABLE_ADD(table, UNWIND_BASE, builder->base);
    struct unwind_rule last = {0};
    VECTOR_FOR_EACH(span, &builder->spans) {
        struct bounds_record bounds = {span->start, span->end - span->start};
        TABLE_ADD(table, UNWIND_FUNCTIONS, bounds);
        for (uint32_t i = 0; i < span->row_count; i++) {
            const struct unwind_row *row = &builder->rows.items[span->first_row + i];
            if (row->pc < span->end && !same_rule(&row->rule, &last)) {
                TABLE_ADD(table, UNWIND_ROWS, *row);
                last = row->rule;
            }
        }
        // While the kernel runs sigreturn, the pc is just past the trampoline's last instruction.
        uint32_t end = span->end + (last.kind == UNWIND_SIGNAL);
        if (last.kind != UNWIND_NONE && (span == &vector_last(&builder->spans) || span[1].start > end)) {
            struct unwind_row gap = {.pc = end};
            TABLE_ADD(table, UNWIND_ROWS, gap);
            last = gap.rule;
        }
    }
    vector_free(&builder->rows);
    vector_free(&builder->spans);
}
