#include "record/namer.h"

#include "base/hash.h"
#include "target/vms.h"

#include <stdio.h>

enum {
    CALLER_SLOTS = 1 << 14,
};

#define NAMED_FOR_GOOD INT64_MAX
#define NAMED_ONCE 0

// One stack being named.
struct naming {
    struct namer *namer;
    struct target *target;
    uint64_t scope;
    uint64_t time;
    uint32_t runtime_set; // a bit for each that is attached
};

void namer_reset(struct namer *namer, struct profile *profile) {
    namer->profile = profile;
    namer->first_valid_scope = namer->last_scope + 1;
    free(namer->callers);
    namer->callers = xcalloc(CALLER_SLOTS, sizeof *namer->callers);
    map_free(&namer->by_key);
    map_free(&namer->kernel_frames);
    vector_free(&namer->entries);
    vector_free(&namer->pool);
}

void namer_free(struct namer *namer) {
    namer_reset(namer, NULL);
    free(namer->callers);
    vector_free(&namer->path);
}

frame_id namer_add_frame(struct namer *namer, const struct named_frame *named) {
    struct profile *profile = namer->profile;
    bool has_name = named->function && *named->function;
    struct frame frame = {
        .name = profile_add_text(profile, has_name ? named->function : "[unknown]"),
        .file = profile_add_string(profile, str_from(named->file)),
        .module = profile_add_string(profile, str_from(named->module)),
        .line = named->line,
        .kind = (uint8_t)named->kind,
        .role = (uint8_t)(has_name ? named->role : ROLE_UNNAMED),
        .tier = (uint8_t)named->tier,
        .flags = named->inlined ? FRAME_INLINED : 0,
    };
    return profile_add_frame(profile, frame);
}

static struct cached_names *entry_for(struct namer *namer, uint64_t key) {
    bool added = false;
    uint64_t *index = map_insert(&namer->by_key, key, &added);
    if (added) {
        *index = namer->entries.count;
        vector_push(&namer->entries, (struct cached_names){.consumed = 1, .until = NAMED_ONCE});
    }
    return &namer->entries.items[*index];
}

static bool holds(const struct namer *namer, int64_t until) {
    return until >= namer->now;
}

static struct cached_names remember(struct namer *namer, uint64_t key, const struct frame_names *names) {
    struct cached_names *entry = entry_for(namer, key);
    entry->count = (uint16_t)MIN(names->count, MAX_INLINE_DEPTH);
    if (entry->count > entry->capacity) {
        entry->first = (uint32_t)namer->pool.count;
        entry->capacity = entry->count;
        vector_resize(&namer->pool, namer->pool.count + entry->count);
    }
    for (size_t i = 0; i < entry->count; i++)
        namer->pool.items[entry->first + i] = namer_add_frame(namer, &names->frames[i]);
    entry->consumed = (uint32_t)names->consumed;
    entry->until = names->lifetime == NAME_FOR_GOOD ? NAMED_FOR_GOOD
                   : names->lifetime == NAME_ONCE   ? NAMED_ONCE
                                                    : MAX(namer->now, names->trusted_until_ns);
    return *entry;
}

static void start_names(struct frame_names *names, enum name_lifetime lifetime) {
    names->count = 0;
    names->consumed = 1;
    names->lifetime = lifetime;
    names->trusted_until_ns = 0;
}

static struct cached_names name_in_object(const struct naming *naming, const struct mapping *mapping,
                                          uint64_t address) {
    const struct object_info *info = object_info(mapping->object);
    uint64_t key = hash_combine(info->id << RUNTIME_COUNT | naming->runtime_set, address - mapping->bias);
    const struct cached_names *entry = entry_for(naming->namer, key);
    if (entry->until == NAMED_FOR_GOOD)
        return *entry;
    struct object_frame resolved[OBJECT_MAX_INLINE_DEPTH];
    struct frame_names names;
    start_names(&names, NAME_FOR_GOOD);
    names.count = object_resolve(mapping->object, address - mapping->bias, resolved);
    for (size_t i = 0; i < names.count; i++) {
        names.frames[i] = (struct named_frame){
            .function = resolved[i].name,
            .file = resolved[i].file,
            .module = info->path,
            .line = resolved[i].line,
            .kind = resolved[i].is_go ? FRAME_GO : FRAME_NATIVE,
            .role = resolved[i].nameless ? ROLE_UNNAMED : ROLE_CODE,
            .inlined = resolved[i].inlined,
        };
    }
    FOR_EACH_VM(i, naming->target) {
        if (runtimes[i]->classify_native)
            runtimes[i]->classify_native(&naming->target->vms[i].vm, mapping, &names);
    }
    return remember(naming->namer, key, &names);
}

// For a frame that no runtime claims. What has no name is one frame for each file, not one for each address.
static struct cached_names name_plainly(const struct naming *naming, const struct walk_frame *frame) {
    uint64_t address = walk_frame_code_address(frame);
    bool is_code = frame->type == WALK_FRAME_NATIVE || frame->type == WALK_FRAME_JIT;
    const struct mapping *mapping = is_code ? process_find_mapping(&naming->target->process, address) : NULL;
    if (mapping && mapping->object)
        return name_in_object(naming, mapping, address);
    bool is_jit = frame->type == WALK_FRAME_JIT || (mapping && mapping->is_jit);
    char name[128];
    struct str file = mapping ? str_basename(str_from(mapping->path)) : STR("");
    if (is_jit || !file.length)
        file = is_jit ? STR("unnamed JIT code") : STR("unknown");
    snprintf(name, sizeof name, file.data[0] == '[' ? "%.*s" : "[%.*s]", STR_ARG(str_head(file, sizeof name - 3)));
    struct frame_names names;
    start_names(&names, NAME_FOR_BATCH);
    names.frames[names.count++] =
        (struct named_frame){.function = name, .kind = is_jit ? FRAME_JIT : FRAME_OTHER, .role = ROLE_UNNAMED};
    return remember(naming->namer, hash_bytes(name, strlen(name)), &names);
}

static bool ask_runtimes(const struct naming *naming, const struct walk_frame *frames, size_t count,
                         struct frame_names *names) {
    FOR_EACH_VM(i, naming->target) {
        start_names(names, NAME_FOR_BATCH);
        struct vm *vm = &naming->target->vms[i].vm;
        if (runtimes[i]->name_frame && runtimes[i]->name_frame(vm, frames, count, naming->time, names)) {
            names->consumed = MAX(MIN(names->consumed, count), 1);
            if (names->count > 0 && names->frames[names->count - 1].role == ROLE_UNNAMED)
                naming->namer->unsettled_at = naming->namer->now;
            return true;
        }
    }
    return false;
}

static uint64_t key_of(const struct naming *naming, const struct walk_frame *frames, size_t count) {
    return hash_bytes_seeded(frames, count * sizeof *frames, naming->scope);
}

// Names frames[0], and as many after it as belong with it. A group's first frame has an entry that gives only its size.
static struct cached_names name_next(const struct naming *naming, const struct walk_frame *frames, size_t count) {
    struct namer *namer = naming->namer;
    if (!naming->runtime_set)
        return name_plainly(naming, frames);
    uint64_t first_key = key_of(naming, frames, 1);
    const struct cached_names *entry = entry_for(namer, first_key);
    if (entry->consumed > 1)
        entry = entry_for(namer, key_of(naming, frames, MIN(entry->consumed, count)));
    if (holds(namer, entry->until) && entry->consumed <= count)
        return *entry;
    struct frame_names names;
    if (ask_runtimes(naming, frames, count, &names)) {
        *entry_for(namer, first_key) = (struct cached_names){
            .first = entry_for(namer, first_key)->first,
            .capacity = entry_for(namer, first_key)->capacity,
            .consumed = (uint32_t)names.consumed,
        };
        return remember(namer, key_of(naming, frames, names.consumed), &names);
    }
    struct cached_names plain = name_plainly(naming, frames);
    plain.capacity = 0; // the run belongs to the other entry
    *entry_for(namer, first_key) = plain;
    return plain;
}

static void enter_scope(struct naming *naming, struct name_scope *scope) {
    struct namer *namer = naming->namer;
    struct target *target = naming->target;
    bool is_stale = scope->id < namer->first_valid_scope || scope->epoch != target->epoch;
    FOR_EACH_VM(i, target) {
        naming->runtime_set |= 1U << i;
        is_stale |= target->vms[i].vm.names_changed;
        target->vms[i].vm.names_changed = false;
    }
    if (is_stale && naming->runtime_set)
        namer->unsettled_at = namer->now;
    if (is_stale) {
        struct str name = target->process.name[0] ? str_from(target->process.name) : STR("[unknown]");
        frame_id root = profile_add_named_frame(namer->profile, name, FRAME_OTHER, ROLE_ROOT);
        *scope =
            (struct name_scope){++namer->last_scope, target->epoch, profile_push(namer->profile, ROOT_STACK, root)};
    }
    naming->scope = hash_u64(scope->id);
}

static stack_id push_ending(struct profile *profile, stack_id root, enum walk_end end) {
    if (end == WALK_END_COMPLETE)
        return root;
    char name[96];
    snprintf(name, sizeof name, "[truncated: %s]", walk_end_name(end));
    return profile_push(profile, root, profile_add_named_frame(profile, str_from(name), FRAME_OTHER, ROLE_TRUNCATED));
}

static void extend_path(struct namer *namer, struct cached_names names) {
    for (size_t i = 0; i < names.count; i++)
        vector_push(&namer->path, namer->pool.items[names.first + i]);
}

// Leaves namer->path as it found it.
static stack_id name_callers(const struct naming *naming, stack_id root, const struct walk_frame *frames, size_t count,
                             enum walk_end end) {
    struct namer *namer = naming->namer;
    uint64_t key = key_of(naming, frames, count) + end;
    struct cached_callers *slot = &namer->callers[key % CALLER_SLOTS];
    if (slot->key == key && holds(namer, slot->until))
        return slot->stack;
    size_t base = namer->path.count;
    int64_t until = NAMED_FOR_GOOD;
    for (size_t i = 0; i < count;) {
        struct cached_names names = name_next(naming, frames + i, count - i);
        extend_path(namer, names);
        until = MIN(until, names.until);
        i += names.consumed;
    }
    stack_id stack = profile_push_leaf_first(namer->profile, push_ending(namer->profile, root, end),
                                             namer->path.items + base, namer->path.count - base);
    namer->path.count = base;
    *slot = (struct cached_callers){key, until, stack};
    return stack;
}

stack_id namer_user_stack(struct namer *namer, struct target *target, struct name_scope *scope,
                          const struct raw_stack *raw) {
    struct naming naming = {.namer = namer, .target = target, .time = raw->time};
    enter_scope(&naming, scope);
    if (raw->count == 0)
        return push_ending(namer->profile, scope->root, raw->end);
    vector_reserve(&namer->path, 1);
    namer->path.count = 0;
    struct cached_names leaf = name_next(&naming, raw->frames, raw->count);
    extend_path(namer, leaf);
    stack_id callers =
        name_callers(&naming, scope->root, raw->frames + leaf.consumed, raw->count - leaf.consumed, raw->end);
    return profile_push_leaf_first(namer->profile, callers, namer->path.items, namer->path.count);
}
