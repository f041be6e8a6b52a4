#include "format/frame_guess.h"

static const struct {
    const char *suffix;
    enum frame_kind kind;
    enum frame_tier tier;
    unsigned flags;
} marks[] = {
    {"_[k]", FRAME_KERNEL},
    {"_[j]", FRAME_JIT},
    {"_[i]", FRAME_JIT, TIER_NONE, FRAME_INLINED},
    {"_[w]", FRAME_OTHER},
    // async-profiler's interpreted and C1 frames.
    {"_[0]", FRAME_JAVA, TIER_INTERPRETED},
    {"_[1]", FRAME_JAVA, TIER_BASELINE},
};

static const struct language {
    const char *extension;
    enum frame_kind kind;
    bool ends_folded_names; // as in "tally (ledger.py:12)"
} languages[] = {
    {".py", FRAME_PYTHON, true}, {".js", FRAME_JS, true},     {".mjs", FRAME_JS, true}, {".cjs", FRAME_JS, true},
    {".ts", FRAME_JS, true},     {".java", FRAME_JAVA, true}, {".go", FRAME_GO, true},  {".jsx", FRAME_JS},
    {".tsx", FRAME_JS},          {".kt", FRAME_JAVA},         {".scala", FRAME_JAVA},   {".c", FRAME_NATIVE},
    {".h", FRAME_NATIVE},        {".cc", FRAME_NATIVE},       {".cpp", FRAME_NATIVE},   {".hpp", FRAME_NATIVE},
    {".rs", FRAME_NATIVE},       {".S", FRAME_NATIVE},
};

static const struct language *language_of(struct str file) {
    for (size_t i = 0; i < ARRAY_SIZE(languages); i++) {
        if (str_ends_with(file, languages[i].extension))
            return &languages[i];
    }
    return NULL;
}

enum frame_kind frame_guess_kind(struct str file, enum frame_kind otherwise) {
    const struct language *language = language_of(file);
    if (language)
        return language->kind;
    if (str_starts_with(file, "<frozen ") || str_is(file, "<string>"))
        return FRAME_PYTHON;
    return str_starts_with(file, "node:") ? FRAME_JS : otherwise;
}

enum frame_role frame_guess_role(struct str name) {
    if (str_starts_with(name, "[truncated: "))
        return ROLE_TRUNCATED;
    return str_starts_with(name, "[unknown") || str_starts_with(name, "0x") ? ROLE_UNNAMED : ROLE_CODE;
}

static void guess_source(struct profile *profile, struct str name, struct frame *frame) {
    size_t opening = str_take_suffix(&name, ")") ? str_find_last_char(name, '(') : STR_NOT_FOUND;
    if (opening == STR_NOT_FOUND)
        return;
    struct str file = str_skip(name, opening + 1);
    size_t colon = str_find_last_char(file, ':');
    uint64_t line = 0;
    if (colon != STR_NOT_FOUND && str_to_u64(str_skip(file, colon + 1), &line))
        file = str_head(file, colon);
    const struct language *language = language_of(file);
    if (!language || !language->ends_folded_names)
        return;
    frame->kind = language->kind;
    frame->file = profile_add_string(profile, file);
    frame->line = (uint32_t)line;
}

struct frame frame_guess_from_folded(struct profile *profile, struct str word) {
    struct frame frame = {.flags = FRAME_VERBATIM};
    for (size_t i = 0; i < ARRAY_SIZE(marks) && !frame.mark && str_ends_with(word, "]"); i++) {
        if (word.length > strlen(marks[i].suffix) && str_take_suffix(&word, marks[i].suffix)) {
            frame.mark = (uint32_t)marks[i].suffix[2];
            frame.kind = marks[i].kind;
            frame.tier = marks[i].tier;
            frame.flags |= marks[i].flags;
        }
    }
    frame.name = profile_add_string(profile, word);
    frame.role = frame_guess_role(word);
    guess_source(profile, word, &frame);
    return frame;
}
