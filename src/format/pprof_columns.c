#include "format/pprof_columns.h"

#include "base/limits.h"
#include "base/units.h"
#include "codec/protobuf.h"
#include "format/pprof_terms.h"

struct column {
    struct str name, unit; // the unit is wick's
    uint64_t factor;
};

struct chooser {
    struct profile *profile;
    VECTOR(struct column) columns;
    struct column period_type;
    uint64_t period;
    pprof_kinds *kinds;
};

static struct error *read_column(struct pprof_tables *tables, struct str message, struct column *column) {
    uint64_t fields[PPROF_TYPE_FIELDS];
    if (!proto_read_numbers(message, fields, ARRAY_SIZE(fields)))
        return error_new("a sample type is malformed");
    column->name = pprof_string(tables, fields[PPROF_TYPE_NAME]);
    column->unit = pprof_unit_name(pprof_string(tables, fields[PPROF_TYPE_UNIT]), &column->factor);
    return NULL;
}

static bool is_counter(const struct column *column) {
    static const char *const endings[] = {"samples", "sample", "objects", "contentions"};
    for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
        if (str_ends_with(column->name, endings[i]))
            return str_is(column->unit, UNIT_SAMPLES);
    return false;
}

static bool weighs(const struct chooser *chooser, size_t position) {
    return position < chooser->columns.count && !str_is(chooser->columns.items[position].unit, UNIT_SAMPLES);
}

static void add_kind(struct chooser *chooser, struct str name, size_t position, size_t count_column) {
    const struct column *column = &chooser->columns.items[position];
    struct pprof_kind kind = {profile_add_kind(chooser->profile, name, column->unit), position, count_column, NO_COLUMN,
                              column->factor};
    if (str_equal(column->unit, chooser->period_type.unit) && column->factor == chooser->period_type.factor)
        kind.period = chooser->period;
    VECTOR_FOR_EACH(earlier, chooser->kinds) {
        if (earlier->kind == kind.kind)
            return; // pprof itself can show only the first of two columns with one name
        kind.shares_counter |= count_column != NO_COLUMN && earlier->count_column == count_column;
    }
    vector_push(chooser->kinds, kind);
}

// Plain "samples" are samples of whatever the period measures.
static struct str name_of_kind(const struct chooser *chooser, size_t position) {
    struct str name = chooser->columns.items[position].name;
    bool is_plain = str_is(name, "samples") && chooser->period_type.name.length;
    return pprof_kind_name(is_plain ? chooser->period_type.name : name);
}

static void pair_columns(struct chooser *chooser) {
    size_t counter = NO_COLUMN;
    for (size_t i = 0; i < chooser->columns.count; i++) {
        const struct column *column = &chooser->columns.items[i];
        struct pprof_kind *last = chooser->kinds->count ? &vector_last(chooser->kinds) : NULL;
        bool last_lacks_counter = last && last->count_column == NO_COLUMN && weighs(chooser, last->weight_column);
        if (last && str_ends_with(column->name, PPROF_BYTES_MOVED))
            last->bytes_column = i;
        else if (is_counter(column) && last_lacks_counter)
            last->count_column = i;
        else if (is_counter(column) && weighs(chooser, i + 1))
            counter = i;
        else
            add_kind(chooser, name_of_kind(chooser, i), i, weighs(chooser, i) ? counter : i);
    }
}

static size_t column_named(const struct chooser *chooser, struct str name) {
    for (size_t i = 0; name.length && i < chooser->columns.count; i++)
        if (str_equal(chooser->columns.items[i].name, name))
            return i;
    return NO_COLUMN;
}

static void add_column_alone(struct chooser *chooser, size_t position) {
    size_t counter = weighs(chooser, position) ? NO_COLUMN : position;
    VECTOR_FOR_EACH(kind, chooser->kinds)
        if (kind->weight_column == position)
            counter = kind->count_column;
    add_kind(chooser, chooser->columns.items[position].name, position, counter);
}

// pprof shows the last column unless the file names another.
static kind_id choose_default(struct chooser *chooser, size_t position) {
    if (position == NO_COLUMN)
        return vector_last(chooser->kinds).kind;
    VECTOR_FOR_EACH(kind, chooser->kinds)
        if (kind->weight_column == position)
            return kind->kind;
    add_column_alone(chooser, position);
    return vector_last(chooser->kinds).kind;
}

static void note_frequency(const struct chooser *chooser) {
    if (!str_is(chooser->period_type.unit, UNIT_NANOSECONDS) || !chooser->period)
        return;
    AUTO_BUFFER struct buffer text = {0};
    buffer_add_real(&text, (amount)SECOND / ((amount)chooser->period * chooser->period_type.factor));
    profile_set_metadata(chooser->profile, "frequency", buffer_text(&text));
}

static struct error *choose(struct chooser *chooser, struct pprof_tables *tables, const char *wanted) {
    if (tables->sample_types.count > LIMIT_KINDS)
        return error_limit("the number of sample types is past the limit of %d", LIMIT_KINDS);
    vector_resize(&chooser->columns, tables->sample_types.count);
    for (size_t i = 0; i < chooser->columns.count; i++)
        TRY(read_column(tables, tables->sample_types.items[i], &chooser->columns.items[i]));
    TRY(read_column(tables, tables->period_type, &chooser->period_type));
    bool had_default = chooser->profile->default_kind != NO_KIND;
    pair_columns(chooser);
    struct str default_name = pprof_string(tables, tables->numbers[PPROF_DEFAULT_SAMPLE_TYPE]);
    kind_id default_kind = choose_default(chooser, column_named(chooser, default_name));
    if (!had_default)
        chooser->profile->default_kind = default_kind;
    size_t wanted_column = column_named(chooser, str_from(wanted));
    if (wanted_column != NO_COLUMN)
        add_column_alone(chooser, wanted_column);
    note_frequency(chooser);
    return NULL;
}

struct error *pprof_choose_kinds(struct pprof_tables *tables, const char *wanted, struct profile *profile,
                                 pprof_kinds *kinds) {
    struct chooser chooser = {.profile = profile, .period = tables->numbers[PPROF_PERIOD], .kinds = kinds};
    struct error *error = choose(&chooser, tables, wanted);
    vector_free(&chooser.columns);
    return error;
}
