// Stacks from a call graph. Cycles are cut first; then every function's executions are followed down from the roots.
#include <math.h>

#include "model/call_graph.h"

// The number of paths can be exponential in the number of functions. Those below this share of the total are not
// followed, and their value goes to the function's likeliest stack.
#define LEAST_SHARE 1e-5L
enum {
    MOST_PATHS = 1 << 21
};

struct vertex {
    size_t next_edge, first_edge, end_edge;
    enum {
        UNSEEN,
        OPEN,
        DONE
    } state;
    amount called_for; // the sum of the edges into it that are kept
    amount total;      // with its callees, once cycles are cut
    amount unplaced;   // self value that has no stack yet
    const struct call_edge *likeliest_call;
    stack_id likeliest_stack;
};

struct estimator {
    VECTOR(struct call_edge) edges; // by caller, the heaviest first; one that is cut has a negative total
    struct vertex *vertices;
    u32_vector callees_first;
    const u32_vector *frames;
    const amount *self;
    kind_id kind;
    struct profile *profile;
};

struct path {
    uint32_t function;
    stack_id callers;
    amount share; // of the function's executions
};

static int compare_edges(const void *left, const void *right) {
    const struct call_edge *a = left;
    const struct call_edge *b = right;
    if (a->caller != b->caller)
        return COMPARE(a->caller, b->caller);
    return a->total != b->total ? COMPARE(b->total, a->total) : COMPARE(a->callee, b->callee);
}

static void index_edges(struct estimator *estimator, const struct call_graph *graph) {
    VECTOR_FOR_EACH(edge, &graph->edges) {
        // A call that cost nothing measurable still shows who the caller is.
        if (edge->caller != edge->callee)
            vector_push(&estimator->edges, (struct call_edge){edge->caller, edge->callee, fmaxl(edge->total, 1e-9L)});
    }
    vector_sort(&estimator->edges, compare_edges);
    for (size_t i = 0; i < estimator->edges.count; i++) {
        struct vertex *caller = &estimator->vertices[estimator->edges.items[i].caller];
        if (!caller->end_edge)
            caller->next_edge = caller->first_edge = i;
        caller->end_edge = i + 1;
    }
}

static void cut_cycles_below(struct estimator *estimator, uint32_t root, u32_vector *open) {
    estimator->vertices[root].state = OPEN;
    vector_push(open, root);
    while (open->count) {
        struct vertex *caller = &estimator->vertices[vector_last(open)];
        if (caller->next_edge == caller->end_edge) {
            caller->state = DONE;
            vector_push(&estimator->callees_first, vector_pop(open));
            continue;
        }
        struct call_edge *edge = &estimator->edges.items[caller->next_edge++];
        struct vertex *callee = &estimator->vertices[edge->callee];
        if (callee->state == OPEN) {
            edge->total = -1;
            continue;
        }
        callee->called_for += edge->total;
        if (!callee->likeliest_call || edge->total > callee->likeliest_call->total)
            callee->likeliest_call = edge;
        if (callee->state == UNSEEN) {
            callee->state = OPEN;
            vector_push(open, edge->callee);
        }
    }
}

static int compare_by_surplus(const void *left, const void *right, void *surpluses) {
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    int order = COMPARE(((const amount *)surpluses)[b], ((const amount *)surpluses)[a]);
    return order ? order : COMPARE(a, b);
}

// A true root spends more than its callers account for, even when it is part of a cycle, so the search starts there.
static void cut_cycles(struct estimator *estimator) {
    size_t count = estimator->frames->count;
    AUTO_FREE amount *surpluses = xcalloc(count, sizeof(amount));
    AUTO_FREE uint32_t *order = xcalloc(count, sizeof(uint32_t));
    for (uint32_t function = 0; function < count; function++) {
        order[function] = function;
        surpluses[function] = estimator->self[function];
    }
    VECTOR_FOR_EACH(edge, &estimator->edges) {
        surpluses[edge->caller] += edge->total;
        surpluses[edge->callee] -= edge->total;
    }
    qsort_r(order, count, sizeof(*order), compare_by_surplus, surpluses);
    AUTO_VECTOR u32_vector open = {0};
    for (size_t i = 0; i < count; i++) {
        if (estimator->vertices[order[i]].state == UNSEEN)
            cut_cycles_below(estimator, order[i], &open);
    }
}

static amount share_of(const struct estimator *estimator, const struct call_edge *edge) {
    return edge->total < 0 ? 0 : edge->total / estimator->vertices[edge->callee].called_for;
}

// Returns the sum of all self values.
static amount add_totals(struct estimator *estimator) {
    amount whole = 0;
    VECTOR_FOR_EACH(function, &estimator->callees_first) {
        struct vertex *vertex = &estimator->vertices[*function];
        whole += vertex->total = vertex->unplaced = estimator->self[*function];
        for (size_t i = vertex->first_edge; i < vertex->end_edge; i++)
            vertex->total += share_of(estimator, &estimator->edges.items[i]) *
                             estimator->vertices[estimator->edges.items[i].callee].total;
    }
    return whole;
}

static void place(struct estimator *estimator, uint32_t function, stack_id stack, amount value) {
    value = fminl(value, estimator->vertices[function].unplaced);
    estimator->vertices[function].unplaced -= value;
    if (value > 0)
        profile_add_sample(estimator->profile,
                           (struct sample){NO_TIME, stack, .weight = value, .kind = estimator->kind});
}

static void follow_paths(struct estimator *estimator, amount least) {
    AUTO_VECTOR VECTOR(struct path) paths = {0};
    VECTOR_FOR_EACH(function, &estimator->callees_first) {
        if (!estimator->vertices[*function].likeliest_call)
            vector_push(&paths, (struct path){*function, ROOT_STACK, 1});
    }
    // Breadth first, so that running out of paths costs detail and not whole branches.
    for (size_t next = 0; next < paths.count; next++) {
        struct path path = paths.items[next];
        const struct vertex *vertex = &estimator->vertices[path.function];
        stack_id stack = profile_push(estimator->profile, path.callers, estimator->frames->items[path.function]);
        place(estimator, path.function, stack, roundl(estimator->self[path.function] * path.share));
        for (size_t i = vertex->first_edge; i < vertex->end_edge && paths.count < MOST_PATHS; i++) {
            const struct call_edge *edge = &estimator->edges.items[i];
            amount share = path.share * share_of(estimator, edge);
            if (share * estimator->vertices[edge->callee].total > least)
                vector_push(&paths, (struct path){edge->callee, stack, share});
        }
    }
}

static void place_the_rest(struct estimator *estimator) {
    for (size_t i = estimator->callees_first.count; i--;) {
        uint32_t function = estimator->callees_first.items[i];
        struct vertex *vertex = &estimator->vertices[function];
        stack_id callers =
            vertex->likeliest_call ? estimator->vertices[vertex->likeliest_call->caller].likeliest_stack : ROOT_STACK;
        vertex->likeliest_stack = profile_push(estimator->profile, callers, estimator->frames->items[function]);
        place(estimator, function, vertex->likeliest_stack, vertex->unplaced);
    }
}

void call_graph_estimate_stacks(const struct call_graph *graph, const u32_vector *frames, const amount *self,
                                kind_id kind, struct profile *profile) {
    struct estimator estimator = {.frames = frames, .self = self, .kind = kind, .profile = profile};
    estimator.vertices = xcalloc(frames->count, sizeof(struct vertex));
    index_edges(&estimator, graph);
    cut_cycles(&estimator);
    follow_paths(&estimator, LEAST_SHARE * add_totals(&estimator));
    place_the_rest(&estimator);
    profile->kinds.items[kind].is_estimated = true;
    profile_add_note(profile,
                     "the stacks are estimated: this format holds calls and not stacks. Self values are exact");
    vector_free(&estimator.edges);
    vector_free(&estimator.callees_first);
    free(estimator.vertices);
}
