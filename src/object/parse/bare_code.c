// Unwind rules for code without CFI: musl, start-up code, assembly, and programs built without unwind tables.
//
// Control flow is followed from each function's start, keeping track of the stack pointer. The result checks itself:
// the frame must be gone at every return, and the same wherever two paths meet. Two things are guessed, and a guess
// that fails the check is taken back: that a call returns, and what the code that no direct jump reaches is, a case
// of a `switch` or a function that is only called through a pointer.
#include "object/parse/instruction_x86_64.h"

#include "base/map.h"

// How often an instruction may be decoded, on average, so that failed guesses cannot take quadratic time.
enum {
    EFFORT_PER_BYTE = 4
};

struct visit {
    uint32_t offset;
    struct frame_shape frame;
    uint8_t length;
    uint8_t flow;
};

typedef VECTOR(struct visit) visits;

struct scan {
    struct str code;
    uint32_t *visit_at; // by offset: an index into `visits`, plus one
    bool *is_start;     // by offset
    visits visits;
    visits branches;
    visits after_calls;
    struct map dead_ends; // the targets of calls that have been seen to end a function
    size_t effort;
    bool wants_abi; // assembly may bend the rules, but a guess must not
};

static struct str code_at(const struct scan *scan, size_t offset) {
    return str_skip(scan->code, offset);
}

static void take_back(struct scan *scan, size_t visit_count) {
    while (scan->visits.count > visit_count)
        scan->visit_at[vector_pop(&scan->visits).offset] = 0;
}

static bool frames_agree(struct frame_shape a, struct frame_shape b) {
    return a.sp_depth == b.sp_depth || a.sp_depth == DEPTH_UNKNOWN || b.sp_depth == DEPTH_UNKNOWN ||
           (a.fp_depth == b.fp_depth && a.fp_depth != DEPTH_UNKNOWN) || a.is_outermost || b.is_outermost;
}

static bool obeys_abi(struct frame_shape frame, enum flow flow) {
    bool is_known = frame.sp_depth != DEPTH_UNKNOWN;
    return frame.is_outermost ||
           !(frame.breaks_abi || (is_known && frame.sp_depth < 0) || (flow == FLOW_CALL && frame.sp_depth == 0));
}

// Follows one straight run of instructions, and returns whether all of it is consistent.
static bool follow_run(struct scan *scan, uint64_t offset, struct frame_shape frame, bool may_enter) {
    for (; offset < scan->code.length; may_enter = false) {
        if (scan->visit_at[offset])
            return frames_agree(frame, scan->visits.items[scan->visit_at[offset] - 1].frame);
        if (scan->is_start[offset] && !may_enter)
            return frames_agree(frame, FRAME_AT_ENTRY);
        if (scan->effort == 0)
            return false;
        scan->effort--;
        struct visit visit = {(uint32_t)offset, frame};
        struct instruction instruction = instruction_decode(code_at(scan, offset), &frame);
        visit.length = instruction.length;
        visit.flow = (uint8_t)instruction.flow;
        if (scan->wants_abi && !obeys_abi(frame, instruction.flow))
            return false;
        vector_push(&scan->visits, visit);
        scan->visit_at[offset] = (uint32_t)scan->visits.count;
        offset += instruction.length;
        uint64_t target = offset + (uint64_t)instruction.distance;

        if (instruction.flow == FLOW_BRANCH && target < scan->code.length)
            vector_push(&scan->branches, (struct visit){(uint32_t)target, frame});
        if (instruction.flow == FLOW_CALL && !(instruction.has_target && map_find(&scan->dead_ends, target)))
            vector_push(&scan->after_calls, (struct visit){(uint32_t)offset, frame});
        if (instruction.flow == FLOW_JUMP)
            offset = target;
        else if (instruction.flow == FLOW_RETURN)
            return frames_agree(frame, FRAME_AT_ENTRY);
        else if (instruction.flow != FLOW_NEXT && instruction.flow != FLOW_PADDING && instruction.flow != FLOW_BRANCH)
            return instruction.flow != FLOW_INVALID;
    }
    return true;
}

// Follows everything that is reached without passing a call. Nothing is kept unless it is all consistent.
static bool follow_branches(struct scan *scan, struct visit from, bool may_enter) {
    size_t visit_count = scan->visits.count, call_count = scan->after_calls.count;
    scan->branches.count = 0;
    bool is_consistent = follow_run(scan, from.offset, from.frame, may_enter);
    while (is_consistent && scan->branches.count) {
        struct visit branch = vector_pop(&scan->branches);
        is_consistent = follow_run(scan, branch.offset, branch.frame, false);
    }
    if (!is_consistent) {
        take_back(scan, visit_count);
        scan->after_calls.count = call_count;
    }
    return is_consistent;
}

static size_t skip_padding(const struct scan *scan, size_t offset) {
    const size_t limit = MIN(scan->code.length, offset + 64);
    while (offset < limit && !scan->is_start[offset] && !scan->visit_at[offset]) {
        struct instruction instruction = instruction_decode(code_at(scan, offset), NULL);
        if (instruction.flow != FLOW_PADDING && scan->code.data[offset] != '\xcc')
            break;
        offset += instruction.length;
    }
    return offset;
}

// After a call that never returns comes whatever the compiler put next, often the next function.
static bool is_other_function(const struct scan *scan, size_t offset) {
    offset = skip_padding(scan, offset);
    return offset >= scan->code.length || scan->is_start[offset] ||
           (!scan->visit_at[offset] && looks_like_prologue(code_at(scan, offset)));
}

// Unless `is_strict`, an inconsistency after a call only shows that the call does not return.
static bool follow(struct scan *scan, size_t offset, struct frame_shape frame, bool is_strict) {
    size_t visit_count = scan->visits.count;
    scan->after_calls.count = 0;
    if (!follow_branches(scan, (struct visit){(uint32_t)offset, frame}, true))
        return false;
    for (size_t i = 0; i < scan->after_calls.count; i++) {
        struct visit next = scan->after_calls.items[i];
        if (!is_other_function(scan, next.offset) && !follow_branches(scan, next, false) && is_strict) {
            take_back(scan, visit_count);
            return false;
        }
    }
    return true;
}

struct call {
    uint64_t end, target;
};

static void mark_starts(struct scan *scan, const struct bare_code *code) {
    const u64_vector *known = code->function_starts;
    for (size_t i = records_up_to(known->items, known->count, sizeof(uint64_t), code->address - 1);
         i < known->count && known->items[i] - code->address < scan->code.length; i++)
        scan->is_start[known->items[i] - code->address] = true;
    AUTO_VECTOR VECTOR(struct call) calls = {0};
    for (size_t offset = 0; offset < scan->code.length;) {
        struct instruction instruction = instruction_decode(code_at(scan, offset), NULL);
        scan->is_start[offset] |= instruction.length == 1 && is_signal_return(code_at(scan, offset + 1));
        offset += instruction.length;
        uint64_t target = offset + (uint64_t)instruction.distance;
        if (instruction.flow != FLOW_CALL || !instruction.has_target || target == offset)
            continue;
        vector_push(&calls, (struct call){offset, target});
        if (target < scan->code.length)
            scan->is_start[target] = true;
    }
    VECTOR_FOR_EACH(call, &calls) {
        size_t next = skip_padding(scan, call->end);
        if (scan->is_start[next] || (next > call->end && looks_like_prologue(code_at(scan, next))))
            map_put(&scan->dead_ends, call->target, true);
    }
}

// What the function so far offers to a block that no direct jump reaches.
struct surroundings {
    struct visit last_switch; // its last indirect jump with a frame in place, for a case
    struct visit last_call;   // for what follows a call that does return after all, and for an exception's handler
};

static bool follow_from(struct scan *scan, size_t offset, const struct visit *origin, bool is_strict) {
    return origin->length && follow(scan, offset, origin->frame, is_strict);
}

static bool follow_function(struct scan *scan, size_t offset, bool is_strict) {
    scan->wants_abi = true;
    scan->is_start[offset] |= follow(scan, offset, FRAME_AT_ENTRY, is_strict);
    scan->wants_abi = false;
    return scan->visit_at[offset];
}

static void guess(struct scan *scan, size_t offset, const struct surroundings *around) {
    if (looks_like_prologue(code_at(scan, offset)) && follow_function(scan, offset, false))
        return;
    bool is_after_call = around->last_call.offset + around->last_call.length == offset;
    for (int is_strict = 1; is_strict >= 0; is_strict--) {
        if (follow_from(scan, offset, &around->last_switch, is_strict) ||
            (is_after_call && follow_from(scan, offset, &around->last_call, is_strict)) ||
            follow_function(scan, offset, is_strict) || follow_from(scan, offset, &around->last_call, is_strict))
            return;
    }
}

static void follow_unreached(struct scan *scan) {
    struct surroundings around = {0};
    for (size_t offset = 0; (offset = skip_padding(scan, offset)) < scan->code.length;) {
        if (!scan->visit_at[offset] && !scan->is_start[offset])
            guess(scan, offset, &around);
        if (scan->is_start[offset])
            around = (struct surroundings){0};
        const struct visit *visit = scan->visit_at[offset] ? &scan->visits.items[scan->visit_at[offset] - 1] : NULL;
        if (visit && visit->flow == FLOW_INDIRECT_JUMP && visit->frame.sp_depth != 0)
            around.last_switch = *visit;
        if (visit && visit->flow == FLOW_CALL && !visit->frame.is_outermost)
            around.last_call = *visit;
        offset += visit ? visit->length : instruction_decode(code_at(scan, offset), NULL).length;
    }
}

static void add_function(const struct scan *scan, uint64_t address, size_t start, size_t end,
                         struct unwind_builder *builder) {
    if (!unwind_begin_function(builder, address + start, address + end))
        return;
    const struct unwind_rule none = {.kind = UNWIND_NONE}, signal = {.kind = UNWIND_SIGNAL};
    for (size_t offset = start; offset < end;) {
        const struct visit *visit = scan->visit_at[offset] ? &scan->visits.items[scan->visit_at[offset] - 1] : NULL;
        // The walker looks a return address up by the byte before it.
        if (is_signal_return(code_at(scan, offset + 1)) && (!visit || visit->length == 1)) {
            unwind_add_rule(builder, address + offset, signal);
            offset += 10;
            continue;
        }
        unwind_add_rule(builder, address + offset, visit ? frame_shape_rule(visit->frame) : none);
        offset += visit ? visit->length : 1;
    }
}

void unwind_add_bare_code(struct unwind_builder *builder, const struct bare_code *code) {
    size_t size = cursor_left(&code->bytes);
    AUTO_FREE uint32_t *visit_at = xcalloc(size + 1, sizeof(*visit_at));
    AUTO_FREE bool *is_start = xcalloc(size + 1, sizeof(*is_start));
    struct scan scan = {{(const char *)code->bytes.at, size}, visit_at, is_start, .effort = size * EFFORT_PER_BYTE};
    mark_starts(&scan, code);
    uint64_t entry = code->entry_point - code->address;
    if (entry < size) {
        is_start[entry] = true;
        follow(&scan, entry, (struct frame_shape){.is_outermost = true}, false);
    }
    for (size_t offset = 0; offset < size; offset++) {
        if (is_start[offset])
            follow(&scan, offset, FRAME_AT_ENTRY, false);
    }
    follow_unreached(&scan);

    for (size_t start = 0, end = 1; end <= size; end++) {
        if (end == size || is_start[end]) {
            add_function(&scan, code->address, start, end, builder);
            start = end;
        }
    }
    vector_free(&scan.visits);
    vector_free(&scan.branches);
    vector_free(&scan.after_calls);
    map_free(&scan.dead_ends);
}
