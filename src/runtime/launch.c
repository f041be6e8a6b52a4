#include "runtime/launch.h"

#include "base/file.h"
#include "base/memory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

static void insert_string(char ***list, size_t *count, size_t index, char *text) {
    *list = xrealloc(*list, *count + 2, sizeof **list);
    (*list)[*count] = NULL;
    memmove(*list + index + 1, *list + index, (*count + 1 - index) * sizeof **list);
    (*list)[index] = text;
    ++*count;
}

static char **copy_strings(char *const *strings, size_t *count) {
    for (*count = 0; strings[*count];)
        ++*count;
    char **copy = xcalloc(*count + 1, sizeof *copy);
    for (size_t i = 0; i < *count; i++)
        copy[i] = xstrdup(strings[i]);
    return copy;
}

static void free_strings(char **strings, size_t count) {
    for (size_t i = 0; i < count; i++)
        free(strings[i]);
    free(strings);
}

static char *find_program(const char *name, const char *search_path) {
    if (strchr(name, '/'))
        return xstrdup(name);
    for (struct str rest = str_from(search_path ? search_path : "/usr/local/bin:/usr/bin:/bin"); rest.length;) {
        struct str folder = str_take_until(&rest, ':');
        AUTO_FREE char *path = xasprintf("%.*s/%s", STR_ARG(folder.length ? folder : STR(".")), name);
        struct stat status;
        if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0)
            return TAKE(path);
    }
    return NULL;
}

void launch_plan_init(struct launch_plan *plan, char *const *arguments) {
    *plan = (struct launch_plan){.uid = geteuid(), .gid = getegid(), .scratch_fd = -1};
    plan->arguments = copy_strings(arguments, &plan->argument_count);
    plan->environment = copy_strings(environ, &plan->environment_count);
    plan->program = find_program(arguments[0], launch_plan_getenv(plan, "PATH"));
}

// By descriptor, since the command's user may have put something else under the folder's name.
static void remove_scratch(struct launch_plan *plan) {
    DIR *folder = fdopendir(plan->scratch_fd);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        unlinkat(dirfd(folder), entry->d_name, 0);
    closedir(folder);
    rmdir(plan->scratch);
}

void launch_plan_free(struct launch_plan *plan) {
    if (plan->scratch)
        remove_scratch(plan);
    free_strings(plan->arguments, plan->argument_count);
    free_strings(plan->environment, plan->environment_count);
    free(plan->program);
    free(plan->scratch);
    *plan = (struct launch_plan){0};
}

static char **find_variable(const struct launch_plan *plan, const char *name) {
    size_t length = strlen(name);
    for (size_t i = 0; i < plan->environment_count; i++) {
        if (strncmp(plan->environment[i], name, length) == 0 && plan->environment[i][length] == '=')
            return &plan->environment[i];
    }
    return NULL;
}

const char *launch_plan_getenv(const struct launch_plan *plan, const char *name) {
    char **variable = find_variable(plan, name);
    return variable ? *variable + strlen(name) + 1 : NULL;
}

void launch_plan_setenv(struct launch_plan *plan, const char *name, const char *value) {
    char *setting = xasprintf("%s=%s", name, value);
    char **variable = find_variable(plan, name);
    if (variable) {
        free(*variable);
        *variable = setting;
    } else {
        insert_string(&plan->environment, &plan->environment_count, plan->environment_count, setting);
    }
}

void launch_plan_prepend_env(struct launch_plan *plan, const char *name, const char *value, char separator) {
    const char *old = launch_plan_getenv(plan, name);
    AUTO_FREE char *joined = old && *old ? xasprintf("%s%c%s", value, separator, old) : xstrdup(value);
    launch_plan_setenv(plan, name, joined);
}

void launch_plan_insert_argument(struct launch_plan *plan, size_t index, const char *argument) {
    insert_string(&plan->arguments, &plan->argument_count, MIN(index, plan->argument_count), xstrdup(argument));
}

// Its path goes into variables that are split at spaces and colons, and libraries are loaded from it.
static bool suits_scratch(const char *folder) {
    struct statvfs status;
    return folder && folder[0] == '/' && !strpbrk(folder, " \t:,=\"'") && access(folder, W_OK) == 0 &&
           statvfs(folder, &status) == 0 && !(status.f_flag & ST_NOEXEC);
}

static const char *scratch_parent(const struct launch_plan *plan) {
    const char *const choices[] = {plan->uid == geteuid() ? getenv("TMPDIR") : NULL, "/tmp", "/var/tmp", "/dev/shm"};
    for (size_t i = 0; i < ARRAY_SIZE(choices); i++) {
        if (suits_scratch(choices[i]))
            return choices[i];
    }
    return "/tmp";
}

struct error *launch_plan_scratch(struct launch_plan *plan, const char **path) {
    if (!plan->scratch) {
        AUTO_FREE char *folder = xasprintf("%s/wick-XXXXXX", scratch_parent(plan));
        if (!mkdtemp(folder))
            return error_errno(errno, "cannot make a folder in %s", scratch_parent(plan));
        plan->scratch = TAKE(folder);
        plan->scratch_fd = open(plan->scratch, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        if (plan->scratch_fd < 0 || fchown(plan->scratch_fd, plan->uid, plan->gid) != 0)
            return error_errno(errno, "cannot prepare %s", plan->scratch);
    }
    *path = plan->scratch;
    return NULL;
}

struct error *launch_plan_add_file(struct launch_plan *plan, const char *name, const void *bytes, size_t size,
                                   char **path) {
    const char *folder = NULL;
    TRY(launch_plan_scratch(plan, &folder));
    AUTO_CLOSE int file = openat(plan->scratch_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0500);
    int failure = file < 0 || fchown(file, plan->uid, plan->gid) != 0 ? errno : write_fully(file, bytes, size);
    if (failure)
        return error_errno(failure, "cannot write %s/%s", folder, name);
    *path = xasprintf("%s/%s", folder, name);
    return NULL;
}
