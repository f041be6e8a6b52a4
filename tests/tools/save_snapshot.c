// save_snapshot NAME PATTERN COMMAND...
//
// Runs COMMAND and stops its running threads until one has a whole stack that matches PATTERN, an extended regular
// expression over the folded stack, root first. Writes NAME.snapshot, and NAME.frames with the raw frames that it
// must replay to, each beside its names.
#include "base/file.h"
#include "base/units.h"
#include "engine/ptrace/registers.h"
#include "engine/ptrace/thread_stop.h"
#include "engine/replay/snapshot.h"
#include "target/unwind.h"
#include "target/vms.h"

#include <regex.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>

#define PATIENCE (30 * SECOND)

static struct target_world world;
static struct target target;
static struct replay replay;

static void warn(void *context, const char *message) {
    (void)context;
    fprintf(stderr, "save_snapshot: %s\n", message);
}

static bool read_memory(void *context, uint64_t address, void *buffer, size_t size) {
    return process_read(context, address, buffer, size);
}

static void find_code(void *context, uint64_t address, struct walk_code *code) {
    process_find_code(context, address, code);
}

static void name_frame(const struct walk_frame *frames, size_t count, struct frame_names *names) {
    *names = (struct frame_names){.consumed = 1};
    FOR_EACH_VM(i, &target) {
        if (runtimes[i]->name_frame &&
            runtimes[i]->name_frame(&target.vms[i].vm, frames, count, clock_ns(CLOCK_MONOTONIC), names))
            return;
    }
    const struct mapping *mapping = process_find_mapping(&target.process, walk_frame_code_address(frames));
    struct object_frame resolved[OBJECT_MAX_INLINE_DEPTH] = {{.name = "[unknown]"}};
    size_t depth = mapping && mapping->object
                       ? object_resolve(mapping->object, walk_frame_code_address(frames) - mapping->bias, resolved)
                       : 1;
    names->frames[names->count++].function = resolved[depth - 1].name;
}

// `lines` is leaf first and `folded` root first.
static void describe_stack(struct buffer *lines, struct buffer *folded) {
    size_t named_until = 0;
    for (size_t i = 0; i < replay.frame_count; i++) {
        struct frame_names names = {0};
        if (i >= named_until) {
            name_frame(replay.frames + i, replay.frame_count - i, &names);
            named_until = i + names.consumed;
        }
        snapshot_describe_frame(&replay.frames[i], lines);
        for (size_t j = 0; j < names.count; j++) {
            struct buffer longer = {0};
            buffer_printf(lines, " # %s", names.frames[j].function);
            buffer_printf(&longer, "%s%s%s", names.frames[j].function, folded->length ? ";" : "", buffer_text(folded));
            buffer_free(folded);
            *folded = longer;
        }
        buffer_add_char(lines, '\n');
    }
    buffer_printf(lines, "%s\n", walk_end_name(replay.end));
}

static struct error *save(const struct walk_request *request, char **arguments, struct str lines) {
    struct snapshot snapshot;
    snapshot_take(&snapshot, request);
    AUTO_FREE char *snapshot_path = xasprintf("%s.snapshot", arguments[0]);
    struct error *error = snapshot_save(&snapshot, snapshot_path);
    snapshot_free(&snapshot);
    TRY(error);
    AUTO_FREE char *frames_path = xasprintf("%s.frames", arguments[0]);
    struct output_file file;
    TRY(output_file_open(&file, frames_path, DEFFILEMODE));
    buffer_add(&file.out, "# saved from:");
    for (char **argument = arguments + 1; *argument; argument++)
        buffer_printf(&file.out, " '%s'", *argument);
    buffer_printf(&file.out, "\n%.*s", STR_ARG(lines));
    return output_file_close(&file, NULL);
}

// Returns whether it saved one.
static bool try_thread(pid_t tid, const regex_t *pattern, char **arguments) {
    struct task_status status;
    struct stopped_thread stopped;
    if (!task_read_status(&(struct task_files){target.process.pid, tid, -1, -1}, &status) || status.state != 'R' ||
        thread_stop(tid, &stopped) != STOP_HELD)
        return false;
    struct walk_request request = {{&target.process, read_memory, find_code},
                                   &target.walk,
                                   registers_of_stopped(&stopped.registers),
                                   (uint32_t)tid};
    replay.end = walk_stack(&request, replay.frames, WALK_MAX_FRAMES, &replay.frame_count);
    AUTO_BUFFER struct buffer lines = {0};
    AUTO_BUFFER struct buffer folded = {0};
    describe_stack(&lines, &folded);
    bool matches = replay.end == WALK_END_COMPLETE && regexec(pattern, buffer_text(&folded), 0, NULL, 0) == 0;
    struct error *error = matches ? save(&request, arguments, buffer_str(&lines)) : NULL;
    if (error)
        warn(NULL, error->message);
    thread_release(&stopped);
    return matches && !error;
}

static bool hunt(pid_t pid, const regex_t *pattern, char **arguments) {
    world.mappings = (struct mapping_context){object_store_new(), NULL, warn};
    for (size_t i = 0; i < RUNTIME_COUNT; i++)
        world.runtimes[i].sink.warn = warn;
    target_init(&target, &world, pid);
    bool is_saved = false;
    for (int64_t end = clock_ns(CLOCK_MONOTONIC) + PATIENCE;
         !is_saved && clock_ns(CLOCK_MONOTONIC) < end && !target_is_gone(&target);) {
        usleep(5000);
        target_read_mappings(&target, false);
        vms_attach(&target, clock_ns(CLOCK_MONOTONIC));
        vms_poll(&target, true);
        AUTO_VECTOR pid_vector tids = {0};
        task_list_threads(pid, &tids);
        VECTOR_FOR_EACH(tid, &tids)
            is_saved = is_saved || try_thread(*tid, pattern, arguments);
    }
    target_free(&target);
    object_store_free(world.mappings.store);
    return is_saved;
}

static const char *run(char **arguments) {
    regex_t pattern;
    pid_t pid;
    if (regcomp(&pattern, arguments[1], REG_EXTENDED | REG_NOSUB) != 0 ||
        posix_spawnp(&pid, arguments[2], NULL, NULL, arguments + 2, environ) != 0)
        return "the pattern is malformed or the command cannot be run";
    bool is_saved = hunt(pid, &pattern, arguments);
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
    return is_saved ? NULL : "no whole stack matched the pattern";
}

int main(int count, char **arguments) {
    const char *failure = count < 4 ? "usage: save_snapshot NAME PATTERN COMMAND..." : run(arguments + 1);
    if (failure)
        warn(NULL, failure);
    return failure != NULL;
}
