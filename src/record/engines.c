#include "record/engines.h"

#include "base/terminal.h"

#include <unistd.h>

static const struct engine_type *engine_named(const char *name) {
    return strcmp(name, "bpf") == 0 ? &engine_bpf : &engine_ptrace;
}

struct error *engine_check(const char *name) {
    return engine_named(name)->check();
}

static struct error *fall_back(const char *refusal, const struct engine_type **type) {
    TRY(error_wrap(engine_check("ptrace"), "no engine can run. BPF: %s. ptrace", refusal));
    *type = engine_named("ptrace");
    log_message("using the ptrace engine (slower, no kernel frames); %s: %s",
                geteuid() == 0 ? "BPF cannot run" : "use sudo for BPF", refusal);
    return NULL;
}

struct error *engine_choose(const char *name, const struct engine_type **type) {
    *type = engine_named(name ? name : "bpf");
    struct error *refusal = engine_check(name ? name : "bpf");
    if (!refusal || name)
        return error_wrap(refusal, "the %s engine cannot run", name ? name : "bpf");
    struct error *error = fall_back(refusal->message, type);
    error_free(refusal);
    return error;
}
