#include "engine/bpf/programs.h"

#include "base/embedded.h"
#include "base/units.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/utsname.h>

#define KERNEL_TYPES "/sys/kernel/btf/vmlinux"
#define SEE_THE_LOG "WICK_DEBUG_BPF=1 shows the kernel's reasons, and --engine ptrace does without BPF"

bool programs_are_debugged(void) {
    const char *value = getenv("WICK_DEBUG_BPF");
    return value && *value && strcmp(value, "0") != 0;
}

static PRINTF_LIKE(2, 0) int print_libbpf_message(enum libbpf_print_level level, const char *format,
                                                  va_list arguments) {
    return level == LIBBPF_DEBUG ? 0 : vfprintf(stderr, format, arguments);
}

static bool kernel_is_at_least(long major, long minor) {
    struct utsname system;
    if (uname(&system) != 0)
        return false;
    const char *pretended = getenv("WICK_BPF_KERNEL");
    char *rest = NULL;
    long own_major = strtol(pretended ? pretended : system.release, &rest, 10);
    long own_minor = *rest == '.' ? strtol(rest + 1, NULL, 10) : 0;
    return own_major > major || (own_major == major && own_minor >= minor);
}

struct error *programs_check(void) {
    if (!kernel_is_at_least(6, 1))
        return error_new("the BPF engine needs Linux 6.1 or later");
    libbpf_set_print(programs_are_debugged() ? print_libbpf_message : NULL);
    const struct bpf_insn return_zero[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K}, {.code = BPF_JMP | BPF_EXIT}};
    AUTO_CLOSE int program =
        bpf_prog_load(BPF_PROG_TYPE_PERF_EVENT, NULL, "Dual MIT/GPL", return_zero, ARRAY_SIZE(return_zero), NULL);
    if (program < 0)
        return error_errno(errno, "the kernel refuses BPF, which needs root or CAP_BPF and CAP_PERFMON");
    if (access(KERNEL_TYPES, R_OK) != 0)
        return error_errno(errno, "the BPF engine needs " KERNEL_TYPES);
    return NULL;
}

static struct error *open_object(struct str image, const char *name, struct bpf_object **object) {
    LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = name);
    *object = bpf_object__open_mem(image.data, image.length, &options);
    return *object ? NULL : error_errno(errno, "cannot open the BPF object %s", name);
}

static struct error *load_object(struct bpf_object *object) {
    int64_t start = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    int result = bpf_object__load(object);
    if (result != 0)
        return error_advise(error_errno(-result, "the kernel rejects the BPF object %s", bpf_object__name(object)),
                            SEE_THE_LOG);
    if (programs_are_debugged())
        fprintf(stderr, "loaded %s in %s\n", bpf_object__name(object),
                format_duration((double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - start)).text);
    return NULL;
}

static struct bpf_program *find_hook(const struct programs *programs, const char *name) {
    return bpf_object__find_program_by_name(programs->hooks, name);
}

int programs_hook(const struct programs *programs, const char *name) {
    return bpf_program__fd(find_hook(programs, name));
}

int programs_map(const struct programs *programs, const char *name) {
    return bpf_object__find_map_fd_by_name(programs->hooks, name);
}

static void choose_hooks(struct programs *programs, const struct bpf_settings *settings) {
    bool waits = settings->wants_waits || settings->wants_locks;
    bpf_program__set_autoload(find_hook(programs, "on_switch"), waits);
    bpf_program__set_autoload(find_hook(programs, "on_wakeup"), waits);
    bpf_program__set_autoload(find_hook(programs, "on_resume"), waits);
    bpf_program__set_autoload(find_hook(programs, "find_scheduler"), waits);
    bpf_program__set_autoload(find_hook(programs, "on_syscall"), settings->wants_io);
    bpf_program__set_autoload(find_hook(programs, "on_syscall_return"), settings->wants_io);
    bpf_program__set_autoload(find_hook(programs, "on_sweep"), waits || settings->wants_io);
    // Before 6.10 such a link saw only the main thread of its process.
    programs->has_multi_probes = kernel_is_at_least(6, 10);
    if (programs->has_multi_probes)
        bpf_program__set_expected_attach_type(find_hook(programs, "on_probe"), ATTACH_UPROBE_MULTI);
}

static struct error *configure_maps(struct bpf_object *hooks, const struct programs_options *options) {
    int cpus = libbpf_num_possible_cpus();
    if (cpus <= 0)
        return error_errno(-cpus, "cannot count the CPUs in /sys/devices/system/cpu/possible");
    bpf_map__set_max_entries(bpf_object__find_map_by_name(hooks, "jobs"), (uint32_t)cpus * JOBS_PER_CPU);
    bpf_map__set_max_entries(bpf_object__find_map_by_name(hooks, "ring"), options->ring_size);
    int result = bpf_map__set_initial_value(bpf_object__find_map_by_name(hooks, ".rodata"), &options->settings,
                                            sizeof options->settings);
    return result == 0 ? NULL : error_errno(-result, "cannot configure the BPF programs");
}

struct error *programs_load(struct programs *programs, const struct programs_options *options) {
    TRY(open_object(EMBEDDED_FILE(bpf_hooks), "wick", &programs->hooks));
    choose_hooks(programs, &options->settings);
    TRY(configure_maps(programs->hooks, options));
    TRY(load_object(programs->hooks));
    void *status =
        mmap(NULL, sizeof *programs->status, PROT_READ | PROT_WRITE, MAP_SHARED, programs_map(programs, "status"), 0);
    if (status == MAP_FAILED)
        return error_errno(errno, "cannot map the BPF programs' counters");
    programs->status = status;
    uint32_t zero = 0;
    if (options->settings.checks_cgroup &&
        bpf_map_update_elem(programs_map(programs, "cgroup"), &zero, &options->cgroup_fd, BPF_ANY) != 0)
        return error_errno(errno, "cannot filter by that cgroup, which must belong to cgroup v2");
    return NULL;
}

static void close_object(struct bpf_object **object) {
    bpf_object__close(*object);
}

static struct error *open_walker(enum walk_runtime runtime, struct bpf_object **walker) {
    switch (runtime) {
    case WALK_RUNTIME_PYTHON:
        return open_object(EMBEDDED_FILE(bpf_walker_python), "wick_python", walker);
    case WALK_RUNTIME_V8:
        return open_object(EMBEDDED_FILE(bpf_walker_v8), "wick_v8", walker);
    case WALK_RUNTIME_HOTSPOT:
        return open_object(EMBEDDED_FILE(bpf_walker_hotspot), "wick_hotspot", walker);
    default:
        return open_object(EMBEDDED_FILE(bpf_walker_native), "wick_native", walker);
    }
}

static struct error *share_maps(const struct programs *programs, struct bpf_object *walker) {
    struct bpf_map *map = NULL;
    bpf_object__for_each_map(map, walker) {
        int result = bpf_map__is_internal(map) ? 0 : bpf_map__reuse_fd(map, programs_map(programs, bpf_map__name(map)));
        if (result != 0)
            return error_errno(-result, "cannot share the BPF map %s", bpf_map__name(map));
    }
    return NULL;
}

struct error *programs_load_walker(struct programs *programs, enum walk_trigger trigger, enum walk_runtime runtime) {
    static const struct {
        const char *program;
        const char *array;
    } triggers[TRIGGER_COUNT] = {
        [TRIGGER_TIMER] = {"walk_timer", "timer_walkers"},
        [TRIGGER_TRACEPOINT] = {"walk_tracepoint", "tracepoint_walkers"},
        [TRIGGER_PROBE] = {"walk_probe", "probe_walkers"},
    };
    if (programs->has_walker[trigger][runtime])
        return NULL;
    CLEANUP(close_object) struct bpf_object *walker = NULL;
    TRY(open_walker(runtime, &walker));
    TRY(share_maps(programs, walker));
    struct bpf_program *entry = bpf_object__find_program_by_name(walker, triggers[trigger].program);
    struct bpf_program *program = NULL;
    bpf_object__for_each_program(program, walker) {
        bpf_program__set_autoload(program, program == entry);
    }
    if (trigger == TRIGGER_PROBE && programs->has_multi_probes)
        bpf_program__set_expected_attach_type(entry, ATTACH_UPROBE_MULTI);
    TRY(load_object(walker));
    uint32_t index = runtime;
    int descriptor = bpf_program__fd(entry);
    if (bpf_map_update_elem(programs_map(programs, triggers[trigger].array), &index, &descriptor, BPF_ANY) != 0)
        return error_errno(errno, "cannot install the BPF object %s", bpf_object__name(walker));
    programs->has_walker[trigger][runtime] = true;
    return NULL;
}

struct error *programs_attach(struct programs *programs, const char *name) {
    struct bpf_program *program = find_hook(programs, name);
    struct bpf_link *link = bpf_program__attach(program);
    if (!link)
        return error_errno(errno, "cannot attach to %s", bpf_program__section_name(program));
    vector_push(&programs->links, link);
    return NULL;
}

static bool run_once(const struct programs *programs, const char *name) {
    LIBBPF_OPTS(bpf_test_run_opts, once);
    return bpf_prog_test_run_opts(programs_hook(programs, name), &once) == 0;
}

const char *programs_name_address(struct programs *programs, uint64_t address) {
    programs->status->asked_address = address;
    const char *symbol = (const char *)programs->status->symbol;
    return run_once(programs, "name_address") && !str_starts_with(str_from(symbol), "0x") ? symbol : "";
}

struct error *programs_attach_scheduler(struct programs *programs) {
    run_once(programs, "find_scheduler");
    if (kernel_is_at_least(6, 16)) {
        struct error *missing = programs_attach(programs, "on_resume");
        programs->status->has_resume_hook = !missing;
        error_free(missing);
    }
    TRY(programs_attach(programs, "on_wakeup"));
    return programs_attach(programs, "on_switch");
}

struct error *programs_sweep(struct programs *programs) {
    if (!programs->sweep) {
        TRY(programs_attach(programs, "on_sweep"));
        programs->sweep = vector_last(&programs->links);
    }
    AUTO_CLOSE int iterator = bpf_iter_create(bpf_link__fd(programs->sweep));
    char nothing = 0;
    if (iterator < 0 || read(iterator, &nothing, 1) < 0)
        return error_errno(errno, "cannot look at sleeping threads");
    return NULL;
}

int bpf_map_store(int map, const void *key, const void *value, uint64_t flags) {
    for (int tries = 0; bpf_map_update_elem(map, key, value, flags) != 0; tries++) {
        if (errno != ENOMEM || tries == 100)
            return errno;
        sched_yield();
    }
    return 0;
}

void programs_free(struct programs *programs) {
    VECTOR_FOR_EACH(link, &programs->links)
        bpf_link__destroy(*link);
    vector_free(&programs->links);
    if (programs->status)
        munmap((void *)programs->status, sizeof *programs->status);
    bpf_object__close(programs->hooks);
    *programs = (struct programs){0};
}
