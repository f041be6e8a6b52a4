// wick doctor
#include "base/file.h"
#include "base/terminal.h"
#include "cli/command.h"
#include "cli/output.h"
#include "object/unwind_table.h"
#include "record/engines.h"
#include "record/inspect.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/utsname.h>

enum {
    SMALL_FILE = 4096,
    MOST_NAMES_LISTED = 6,
};

struct doctor_settings {
    int64_t pid; // -1 when not given
};

static const struct flag doctor_flags[] = {
    {"pid", 'p', FLAG_INTEGER, offsetof(struct doctor_settings, pid), "PID", "also examine this process"},
    {0},
};

static void PRINTF_LIKE(4, 5)
    report(struct buffer *out, const char *verdict, const char *topic, const char *format, ...) {
    AUTO_FREE char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) < 0)
        out_of_memory();
    va_end(arguments);
    buffer_printf(out, "  %-5s %-16s ", verdict, topic);
    terminal_escape(out, str_from(text));
    buffer_add_char(out, '\n');
}

static bool report_engine(struct buffer *out, const char *name, const char *abilities) {
    AUTO_FREE char *topic = xasprintf("%s engine", name);
    struct error *refusal = engine_check(name);
    bool works = !refusal;
    report(out, works ? "ok" : "no", topic, "%s", works ? abilities : refusal->message);
    error_free(refusal);
    return works;
}

// -1 where the kernel has no such setting.
static int64_t read_setting(const char *path) {
    AUTO_BUFFER struct buffer text = {0};
    int64_t value = -1;
    error_free(read_file(path, SMALL_FILE, &text));
    return str_to_i64(str_trim(buffer_str(&text)), &value) ? value : -1;
}

static void report_attaching(struct buffer *out) {
    int64_t scope = read_setting("/proc/sys/kernel/yama/ptrace_scope");
    if (geteuid() == 0 && scope < 3)
        report(out, "ok", "attaching", "to any process");
    else if (scope <= 0)
        report(out, "ok", "attaching", "to your own processes; others need sudo");
    else
        report(out, "no", "attaching", "kernel.yama.ptrace_scope is %lld: %s", (long long)scope,
               scope < 3 ? "use sudo, or `wick record -- COMMAND`" : "no process may be traced until the next boot");
}

static bool report_machine(struct buffer *out) {
    struct utsname system;
    uname(&system);
    buffer_printf(out, "This machine: Linux %s on %s, as uid %u\n", system.release, system.machine, geteuid());
    bool has_bpf = report_engine(out, "bpf", "999 Hz, kernel frames, exact waits, runtimes' events");
    bool has_ptrace = report_engine(out, "ptrace", "99 Hz, no privileges needed, waits estimated");
    report_attaching(out);
    const char *servers = getenv("DEBUGINFOD_URLS");
    if (servers && *servers)
        report(out, "ok", "debuginfod", "DEBUGINFOD_URLS is set, so missing symbols are fetched");
    else
        report(out, "note", "debuginfod", "set DEBUGINFOD_URLS to fetch the symbols of stripped packages");
    return has_bpf || has_ptrace;
}

struct name_list {
    struct buffer text;
    size_t count;
};

static void list_name(struct name_list *list, const char *name) {
    if (++list->count <= MOST_NAMES_LISTED)
        buffer_printf(&list->text, "%s%s", list->count > 1 ? ", " : "", name);
    else if (list->count == MOST_NAMES_LISTED + 1)
        buffer_add(&list->text, " and more");
}

static bool has_unwind_rows(struct object *object) {
    const struct unwind_table *table = NULL;
    struct error *error = object_unwind_table(object, &table);
    bool has_rows = !error && table->row_count > 1;
    error_free(error);
    return has_rows;
}

static bool is_stripped(struct object *object) {
    struct object_section section;
    return !*object_info(object)->go_version && !object_find_section(object, ".symtab", &section) &&
           !object_find_section(object, ".gnu_debugdata", &section);
}

static void report_objects(const struct process *process, struct buffer *out) {
    struct name_list stripped = {0};
    struct name_list without_rules = {0};
    struct map seen = {0};
    for (const struct mapping *mapping = process->mappings; mapping < process->mappings + process->mapping_count;
         mapping++) {
        bool is_new = false;
        if (mapping->object && mapping->inode)
            map_insert(&seen, object_info(mapping->object)->id, &is_new);
        if (is_new && !has_unwind_rows(mapping->object))
            list_name(&without_rules, object_info(mapping->object)->name);
        if (is_new && is_stripped(mapping->object))
            list_name(&stripped, object_info(mapping->object)->name);
    }
    if (without_rules.count)
        report(out, "no", "unwind tables", "stacks stop in %s", buffer_text(&without_rules.text));
    else
        report(out, "ok", "unwind tables", "in all %zu files", seen.count);
    if (stripped.count)
        report(out, "note", "symbols", "stripped, so only exports and debug files give names: %s",
               buffer_text(&stripped.text));
    else
        report(out, "ok", "symbols", "in all %zu files", seen.count);
    buffer_free(&stripped.text);
    buffer_free(&without_rules.text);
    map_free(&seen);
}

static void report_runtimes(const struct target *target, struct buffer *out) {
    size_t found = 0;
    for (size_t i = 0; i < RUNTIME_COUNT; i++) {
        const struct vm_slot *slot = &target->vms[i];
        if (slot->result == ATTACH_DONE)
            report(out, "ok", "runtime", "%s", slot->vm.description[0] ? slot->vm.description : runtimes[i]->name);
        else if (slot->result == ATTACH_RETRY && !runtimes[i]->shares_process)
            report(out, "note", "runtime", "%s is loaded, but has not started", runtimes[i]->name);
        else if (slot->result != ATTACH_UNSUPPORTED)
            continue;
        found++;
    }
    if (!found)
        report(out, "ok", "runtime", "native code");
}

static void report_tracer(pid_t pid, struct buffer *out) {
    struct process_status status;
    if (procfs_read_status(pid, &status) && status.tracer)
        report(out, "note", "tracer", "process %d traces it, so only the bpf engine can sample it", status.tracer);
}

static struct error *report_process(pid_t pid, struct buffer *out) {
    CLEANUP(inspection_free) struct inspection inspection = {0};
    TRY(inspect_process(&inspection, pid));
    const struct target *target = &inspection.target;
    buffer_printf(out, "\nProcess %d: ", pid);
    terminal_escape(out, str_from(target->process.name));
    buffer_printf(out, ", uid %u\n", target->process.uid);
    report(out, "ok", "access", "its memory can be read");
    report_tracer(pid, out);
    if (target->process.inner_pid != pid)
        report(out, "ok", "namespace", "it is pid %d in its own", target->process.inner_pid);
    if (target->placement.container[0])
        report(out, "ok", "container", "%s", target->placement.container);
    report_runtimes(target, out);
    report_objects(&target->process, out);
    VECTOR_FOR_EACH(warning, &inspection.warnings)
        report(out, "note", "limit", "%s", *warning);
    return NULL;
}

static struct error *run_doctor(void *untyped, struct invocation *invocation) {
    const struct doctor_settings *settings = untyped;
    if (invocation->operands.count)
        return error_usage("doctor takes no operand; name a process with -p");
    if (settings->pid == 0 || settings->pid > INT_MAX)
        return error_usage("-p: %lld is not a process id", (long long)settings->pid);
    struct buffer out = standard_output();
    struct error *error = report_machine(&out) ? NULL : error_new("no engine can run here");
    if (!error && settings->pid > 0)
        error = report_process((pid_t)settings->pid, &out);
    return error_first(error, standard_output_close(&out));
}

const struct command command_doctor = {
    .name = "doctor",
    .summary = "say what this machine, and a process, allow",
    .usage = "[-p PID]",
    .description = "Tries each engine and says what stands in its way. With -p it also finds the process's runtime and "
                   "checks its files for unwind tables and symbols, without stopping it.",
    .examples = "wick doctor\n"
                "# Why are this process's stacks poor?\n"
                "wick doctor -p 1234\n",
    .groups = {{"Flags", doctor_flags, 0}},
    .settings_size = sizeof(struct doctor_settings),
    .defaults = &(const struct doctor_settings){.pid = -1},
    .run = run_doctor,
};
