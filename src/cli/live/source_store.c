// The folder of a `wick serve --dir` as a SOURCE, whether or not its server is running.
#include "cli/sources.h"
#include "model/copy.h"
#include "store/store.h"

static bool is_store(const char *source) {
    CLEANUP(store_close) struct store *store = folder_store_open_to_read(source);
    return store != NULL;
}

static struct error *choose_times(struct store *store, const struct selection *selection,
                                  const struct read_options *options, struct store_query *query) {
    struct time_range range = {options->since, options->until};
    if (!options->has_time_range) {
        AUTO_PROFILE struct profile *totals = NULL;
        TRY(store_select(store, &STORE_QUERY_ALL, &totals));
        TRY(selection_time_range(selection, MAX(totals->start, 0), MAX(totals->end, 0), &range));
    }
    query->since = MAX(range.since, 0);
    query->until = range.until;
    return NULL;
}

static struct error *read_store(const char *source, const struct load_request *request,
                                const struct read_options *options, struct profile *profile) {
    const struct selection *selection = request->selection;
    CLEANUP(store_close) struct store *store = folder_store_open_to_read(source);
    if (!store)
        return error_new("%s has just been emptied", source);
    CLEANUP(arena_free) struct arena arena = {0};
    AUTO_STORE_QUERY struct store_query query = {.until = INT64_MAX, .kind = selection->event, .with_stacks = true};
    if (selection_has_times(selection))
        TRY(choose_times(store, selection, options, &query));
    VECTOR_FOR_EACH(label, &selection->labels) {
        size_t key_length = strcspn(*label, "=");
        store_query_add_label(&query, &arena, (struct str){*label, key_length}, *label + key_length + 1);
    }
    if (selection->group_by)
        vector_push(&query.listed_labels, selection->group_by);
    AUTO_PROFILE struct profile *selected = NULL;
    TRY(error_wrap(store_select(store, &query, &selected), "%s", source));
    profile_merge(profile, selected);
    profile_set_metadata(profile, "format", "store");
    return NULL;
}

const struct source_type source_store = {.claims = is_store, .read = read_store, .selects_time_and_labels = true};
