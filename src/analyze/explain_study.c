#include "analyze/explain_study.h"

#define FAIR_PART 0.1

enum {
    MOST_CALLERS_SHOWN = 3,
    LONGEST_CALLER_SHOWN = 60,
    USER_CALLERS_SHOWN = 2,
};

static const struct code *code_of_stack(const struct study *study, stack_id stack) {
    return &study->code[study->tree.nodes.items[study->tree.node_of_stack[stack]].function];
}

static const struct function *function_of_stack(const struct study *study, stack_id stack) {
    return call_tree_function(&study->tree, study->tree.node_of_stack[stack]);
}

static struct study *study_new(const struct profile *profile, struct measure measure, bool keep_lines) {
    struct study *study = xcalloc(1, sizeof(*study));
    struct call_tree *tree = &study->tree;
    call_tree_build(tree, profile, measure, keep_lines);
    study->total = tree->nodes.items[0].total;
    study->code = xcalloc(tree->functions.count, sizeof(*study->code));
    for (size_t i = 0; i < tree->functions.count; i++)
        study->code[i] = code_classify(profile, &tree->functions.items[i].frame);
    study->traits = xcalloc(tree->nodes.count, sizeof(*study->traits));
    for (size_t i = 1; i < tree->nodes.count; i++) {
        const struct call_node *node = &tree->nodes.items[i];
        study->traits[i] = (uint8_t)(study->traits[node->parent] | study->code[node->function].traits);
    }
    study->weight_of_stack = xcalloc_table(profile->stacks.count, sizeof(*study->weight_of_stack));
    VECTOR_FOR_EACH(sample, &profile->samples)
        study->weight_of_stack[sample->stack] += (double)measure_sample(measure, sample);
    study->user_site = xcalloc(profile->stacks.count, sizeof(*study->user_site));
    for (stack_id id = 1; id < profile->stacks.count; id++) {
        bool is_own = tree->node_of_stack[id] && code_of_stack(study, id)->origin == ORIGIN_USER;
        study->user_site[id] = is_own ? id : study->user_site[profile->stacks.items[id].parent];
    }
    return study;
}

struct study *inquiry_study(struct inquiry *inquiry, kind_id kind) {
    if (kind >= inquiry->profile->kinds.count)
        return NULL;
    if (!inquiry->studies[kind]) {
        const struct explain_options *options = inquiry->options;
        struct measure measure = kind == options->measure.kind ? options->measure : (struct measure){kind};
        inquiry->studies[kind] = study_new(inquiry->profile, measure, options->keep_lines);
    }
    return inquiry->studies[kind]->tree.nodes.count > 1 ? inquiry->studies[kind] : NULL;
}

struct study *inquiry_study_named(struct inquiry *inquiry, const char *kind) {
    for (kind_id id = 0; id < inquiry->profile->kinds.count; id++) {
        if (strcmp(measure_name(inquiry->profile, (struct measure){id}), kind) == 0 && inquiry_study(inquiry, id))
            return inquiry->studies[id];
    }
    return NULL;
}

struct study *inquiry_running(struct inquiry *inquiry) {
    struct study *cpu = inquiry_study_named(inquiry, "cpu");
    if (cpu)
        return cpu;
    static const char *const others[] = {"offcpu", "lock", "io", "alloc", "heap"};
    struct measure weight = {inquiry->options->measure.kind};
    for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
        if (strcmp(measure_name(inquiry->profile, weight), others[i]) == 0)
            return NULL;
    }
    return strcmp(measure_unit(inquiry->profile, weight), UNIT_BYTES) == 0 ? NULL : inquiry->main;
}

void inquiry_free_studies(struct inquiry *inquiry) {
    for (size_t kind = 0; kind < inquiry->profile->kinds.count; kind++) {
        struct study *study = inquiry->studies[kind];
        if (!study)
            continue;
        call_tree_free(&study->tree);
        free(study->code);
        free(study->traits);
        free(study->user_site);
        free(study->weight_of_stack);
        free(study);
    }
    free(inquiry->studies);
}

void inquiry_report(struct inquiry *inquiry, const struct study *study, const struct function *function,
                    struct finding finding) {
    finding.kind = study->tree.measure.kind;
    finding.share = MIN(finding.share, 1);
    if (function) {
        finding.frame_name = str_copy(function->name);
        finding.frame = function->frame;
    }
    vector_push(&inquiry->findings, finding);
}

int64_t inquiry_duration(const struct inquiry *inquiry) {
    const struct profile *profile = inquiry->profile;
    return profile->start == NO_TIME || profile->end == NO_TIME ? 0 : profile->end - profile->start;
}

static bool is_picked(const struct study *study, struct filter filter, stack_id stack) {
    uint32_t node = study->tree.node_of_stack[stack];
    if (node == 0 || (filter.traits && !(study->traits[node] & filter.traits)))
        return false;
    if (filter.function && function_of_stack(study, stack) != filter.function)
        return false;
    return !filter.needs_user_code || study->user_site[stack] != ROOT_STACK;
}

// By stack; the caller frees it. Samples may be many times as many as stacks, and only a state needs them.
static double *picked_weights(const struct study *study, struct filter filter) {
    const struct profile *profile = study->tree.profile;
    double *weights = xcalloc_table(profile->stacks.count, sizeof(*weights));
    for (size_t i = 0; filter.state && i < profile->samples.count; i++) {
        const struct sample *sample = &profile->samples.items[i];
        amount weight = measure_sample(study->tree.measure, sample);
        if (weight != 0 && strcmp(profile_label_text(profile, sample->labels, "state"), filter.state) == 0)
            weights[sample->stack] += (double)weight;
    }
    for (stack_id stack = 0; stack < profile->stacks.count; stack++) {
        double weight = filter.state ? weights[stack] : study->weight_of_stack[stack];
        weights[stack] = weight != 0 && is_picked(study, filter, stack) ? weight : 0;
    }
    return weights;
}

amount study_weight(const struct study *study, struct filter filter) {
    AUTO_FREE double *weights = picked_weights(study, filter);
    amount total = 0;
    for (stack_id stack = 0; stack < study->tree.profile->stacks.count; stack++)
        total += weights[stack];
    return total;
}

// Chooses the frame of a stack that is held to account for it, or ROOT_STACK for none.
typedef stack_id site_finder(const struct study *study, struct filter filter, stack_id stack);

// Finds the culprit's heaviest stack and line.
static void add_details(const struct study *study, struct filter filter, site_finder *site_of, const double *weights,
                        struct culprit *culprit) {
    const struct profile *profile = study->tree.profile;
    struct map line_index = {0};
    AUTO_VECTOR VECTOR(double) line_weights = {0};
    double heaviest_line = 0;
    for (stack_id stack = 1; stack < profile->stacks.count; stack++) {
        stack_id site = weights[stack] > 0 ? site_of(study, filter, stack) : ROOT_STACK;
        if (site == ROOT_STACK || function_of_stack(study, site) != culprit->function)
            continue;
        if (weights[stack] > weights[culprit->stack])
            culprit->stack = stack;
        uint32_t line = profile_leaf(profile, site)->line;
        bool added = false;
        uint64_t *index = map_insert(&line_index, line, &added);
        if (added)
            *index = line_weights.count;
        vector_resize(&line_weights, line_index.count);
        line_weights.items[*index] += weights[stack];
        if (line_weights.items[*index] > heaviest_line) {
            heaviest_line = line_weights.items[*index];
            culprit->line = line;
        }
    }
    map_free(&line_index);
}

static struct culprit find_culprit(const struct study *study, struct filter filter, site_finder *site_of) {
    const struct call_tree *tree = &study->tree;
    AUTO_FREE double *by_stack = picked_weights(study, filter);
    AUTO_FREE amount *by_function = xcalloc(tree->functions.count, sizeof(*by_function));
    for (stack_id stack = 1; stack < tree->profile->stacks.count; stack++) {
        stack_id site = by_stack[stack] > 0 ? site_of(study, filter, stack) : ROOT_STACK;
        if (site != ROOT_STACK)
            by_function[function_of_stack(study, site) - tree->functions.items] += by_stack[stack];
    }
    struct culprit culprit = {0};
    for (size_t i = 0; i < tree->functions.count; i++) {
        const struct function *function = &tree->functions.items[i];
        bool ties = culprit.function && by_function[i] == culprit.weight;
        if (by_function[i] > culprit.weight || (ties && str_compare(function->name, culprit.function->name) < 0))
            culprit = (struct culprit){function, .weight = by_function[i]};
    }
    if (culprit.function)
        add_details(study, filter, site_of, by_stack, &culprit);
    return culprit;
}

static stack_id leaf_site(const struct study *study, struct filter filter, stack_id stack) {
    (void)study, (void)filter;
    return stack;
}

static stack_id entry_site(const struct study *study, struct filter filter, stack_id stack) {
    const struct stack_node *stacks = study->tree.profile->stacks.items;
    while (study->traits[study->tree.node_of_stack[stacks[stack].parent]] & filter.traits)
        stack = stacks[stack].parent;
    return stack;
}

// What runs inside a collector or a wait did not ask for it, whoever's code it is.
static stack_id user_site(const struct study *study, struct filter filter, stack_id stack) {
    return study->user_site[entry_site(study, filter, stack)];
}

struct culprit study_leaf(const struct study *study, struct filter filter) {
    return find_culprit(study, filter, leaf_site);
}

struct culprit study_user_code(const struct study *study, struct filter filter) {
    return find_culprit(study, filter, user_site);
}

struct culprit study_entry(const struct study *study, struct filter filter) {
    return find_culprit(study, filter, entry_site);
}

void culprit_describe(struct culprit culprit, struct buffer *out) {
    buffer_add_str(out, culprit.function->name);
    if (culprit.line)
        buffer_printf(out, " at line %u", culprit.line);
}

void study_describe_callers(const struct study *study, stack_id stack, struct buffer *out) {
    const struct stack_node *stacks = study->tree.profile->stacks.items;
    const struct function *last = function_of_stack(study, stack);
    unsigned shown = 0;
    unsigned own = 0;
    bool has_gap = false;
    bool starts_in_own = study->user_site[stack] == stack;
    for (stack = stacks[stack].parent; stack != ROOT_STACK && own < USER_CALLERS_SHOWN; stack = stacks[stack].parent) {
        const struct function *function = function_of_stack(study, stack);
        enum code_origin origin = code_of_stack(study, stack)->origin;
        // Past the user's code come only loaders, and between its frames only the interpreter.
        bool is_dull = origin == ORIGIN_MARKER || (origin != ORIGIN_USER && (own > 0 || starts_in_own));
        if (function == last || is_dull)
            continue;
        bool says_little =
            (code_of_stack(study, stack)->traits & CODE_UNNAMED) || function->name.length > LONGEST_CALLER_SHOWN;
        if (origin != ORIGIN_USER && (says_little || shown >= MOST_CALLERS_SHOWN)) {
            has_gap = true;
            continue;
        }
        buffer_printf(out, "%s ← %s", has_gap ? " ← …" : "", function->name.data);
        has_gap = false;
        last = function;
        shown++;
        own += origin == ORIGIN_USER;
    }
}

void study_describe_share(const struct study *study, amount weight, struct buffer *out) {
    const char *unit = study_unit(study);
    bool names_itself = strcmp(unit, UNIT_NANOSECONDS) == 0 || strcmp(unit, UNIT_BYTES) == 0;
    buffer_printf(out, "%.1f%% of %s (%s%s%s)", 100 * study_share(study, weight), study_kind(study),
                  format_amount(weight, unit).text, names_itself ? "" : " ", names_itself ? "" : unit);
}

const struct function *study_blame(const struct study *study, struct filter filter, const char *verb,
                                   struct buffer *out) {
    struct culprit culprit = study_user_code(study, filter);
    double part = culprit.function ? (double)(culprit.weight / study_weight(study, filter)) : 0;
    if (part < FAIR_PART)
        return NULL;
    buffer_add_char(out, ' ');
    culprit_describe(culprit, out);
    buffer_printf(out, " %s %.0f%% of it.", verb, 100 * part);
    return culprit.function;
}
