#include "object/parse/demangle.h"

// Without this, libiberty's header declares basename() a second time.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

// Substitutions let a short name stand for an enormous one.
enum {
    MAX_DEMANGLED_LENGTH = 1 << 14
};

static const char *const clone_suffixes[] = {".cold",       ".isra", ".part",   ".constprop",  ".lto_priv",
                                             ".localalias", ".llvm", ".__uniq", ".specialized"};

struct str name_without_clone_suffix(struct str name) {
    for (size_t dot = 1; dot < name.length; dot++) {
        for (size_t i = 0; name.data[dot] == '.' && i < ARRAY_SIZE(clone_suffixes); i++) {
            struct str rest = str_skip(name, dot);
            if (str_take_prefix(&rest, clone_suffixes[i]) && (!rest.length || rest.data[0] == '.'))
                return str_head(name, dot);
        }
    }
    return name;
}

static void add_piece(const char *piece, size_t length, void *context) {
    struct buffer *out = context;
    if (out->length < MAX_DEMANGLED_LENGTH)
        buffer_add_bytes(out, piece, length);
}

// An ABI tag, as in `name[abi:cxx11]`, is not written in the source.
static void add_without_abi_tags(struct str name, struct buffer *out) {
    for (size_t tag; (tag = str_find(name, "[abi:")) != STR_NOT_FOUND;) {
        buffer_add_str(out, str_head(name, tag));
        name = str_skip(name, tag);
        str_take_until(&name, ']');
    }
    buffer_add_str(out, name);
}

void demangle(const char *name, struct buffer *out) {
    struct str bare = str_from(name);
    bool is_stub = str_take_suffix(&bare, "@plt");
    AUTO_BUFFER struct buffer copy = {0};
    buffer_add_str(&copy, name_without_clone_suffix(bare));
    const char *mangled = buffer_text(&copy);
    AUTO_BUFFER struct buffer text = {0};
    // Rust's older scheme is valid C++ too, so it is tried first.
    bool done = name_is_mangled(mangled) && rust_demangle_callback(mangled, DMGL_NO_OPTS, add_piece, &text);
    if (!done) {
        text.length = 0;
        // Otherwise libiberty refuses names of over 1,024 bytes. The worker's stack bounds the recursion.
        int options = DMGL_ANSI | (strlen(mangled) < MAX_DEMANGLED_LENGTH ? DMGL_NO_RECURSE_LIMIT : 0);
        done = name_is_mangled(mangled) && cplus_demangle_v3_callback(mangled, options, add_piece, &text);
    }
    add_without_abi_tags(done ? buffer_str(&text) : str_from(mangled), out);
    if (is_stub)
        buffer_add(out, "@plt");
}
