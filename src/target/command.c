#include "target/command.h"

#include "base/units.h"
#include "base/vector.h"

#include <errno.h>
#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum {
    EXIT_NOT_RUN = 127,
    SHELL_SIGNAL_BASE = 128,
};

struct launch_failure {
    int code;
    int while_changing_user;
};

typedef VECTOR(gid_t) gid_vector;

struct error *command_plan_user(struct launch_plan *plan, const char *user) {
    uint64_t number = 0;
    bool is_number = str_to_u64(str_from(user), &number) && number < UINT32_MAX;
    const struct passwd *account = is_number ? getpwuid((uid_t)number) : getpwnam(user);
    if (!account && !is_number)
        return error_new("--user: there is no user named %s", user);
    plan->uid = account ? account->pw_uid : (uid_t)number;
    plan->gid = account ? account->pw_gid : (gid_t)number;
    if (geteuid() != 0 && plan->uid != geteuid())
        return error_new("only root can run a command as %s; use sudo, or leave out --user", user);
    if (account) {
        launch_plan_setenv(plan, "HOME", account->pw_dir);
        launch_plan_setenv(plan, "USER", account->pw_name);
        launch_plan_setenv(plan, "LOGNAME", account->pw_name);
    }
    return NULL;
}

static void list_groups(const struct launch_plan *plan, gid_vector *groups) {
    const struct passwd *account = getpwuid(plan->uid);
    int count = NGROUPS_MAX;
    vector_reserve(groups, NGROUPS_MAX);
    if (account && getgrouplist(account->pw_name, plan->gid, groups->items, &count) >= 0)
        groups->count = (size_t)count;
}

static bool receive(int socket, void *message, size_t size) {
    return TEMP_FAILURE_RETRY(recv(socket, message, size, MSG_WAITALL)) == (ssize_t)size;
}

static _Noreturn void run_child(const struct launch_plan *plan, const gid_vector *groups,
                                const struct inheritance *inheritance, int gate) {
    char release;
    if (!receive(gate, &release, 1))
        _exit(EXIT_NOT_RUN);
    struct launch_failure failure = {0};
    failure.while_changing_user = plan->uid != geteuid() && (setgroups(groups->count, groups->items) != 0 ||
                                                             setgid(plan->gid) != 0 || setuid(plan->uid) != 0);
    if (!failure.while_changing_user) {
        setrlimit(RLIMIT_NOFILE, &inheritance->open_files);
        sigprocmask(SIG_SETMASK, &inheritance->signal_mask, NULL);
        execvpe(plan->program, plan->arguments, plan->environment);
    }
    failure.code = errno;
    send(gate, &failure, sizeof failure, MSG_NOSIGNAL);
    _exit(EXIT_NOT_RUN);
}

// Nothing in a signal says whether it was sent to one process or to its group. So an idle member of the group, with
// the signals blocked, is asked whether it got one too.
static _Noreturn void run_witness(int socket) {
    prctl(PR_SET_NAME, "signal-witness");
    dup2(socket, STDIN_FILENO);
    closefrom(STDOUT_FILENO);
    for (int signal = 0; receive(STDIN_FILENO, &signal, sizeof signal);) {
        sigset_t wanted;
        sigemptyset(&wanted);
        sigaddset(&wanted, signal);
        const struct timespec patience = {.tv_nsec = 50 * MILLISECOND};
        bool got_it = sigtimedwait(&wanted, NULL, &patience) == signal;
        send(STDIN_FILENO, &got_it, sizeof got_it, MSG_NOSIGNAL);
    }
    _exit(0);
}

// Like fork(), leaving each side its end of a new connection.
static pid_t fork_connected(int *socket) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;
    pid_t pid = fork();
    close(ends[pid != 0]);
    *socket = ends[pid == 0];
    return pid;
}

struct error *command_fork(struct command *command, const struct launch_plan *plan,
                           const struct inheritance *inheritance) {
    *command = (struct command){.name = xstrdup(plan->arguments[0]), .gate = -1, .witness = -1};
    if (!plan->program)
        return error_new("cannot run %s: command not found in PATH", command->name);
    AUTO_VECTOR gid_vector groups = {0};
    if (plan->uid != geteuid())
        list_groups(plan, &groups);
    command->witness_pid = fork_connected(&command->witness);
    if (command->witness_pid == 0)
        run_witness(command->witness);
    command->pid = fork_connected(&command->gate);
    if (command->pid == 0)
        run_child(plan, &groups, inheritance, command->gate);
    return command->pid < 0 ? error_errno(errno, "cannot start %s", command->name) : NULL;
}

struct error *command_release(struct command *command) {
    AUTO_CLOSE int gate = TAKE_FD(command->gate);
    struct launch_failure failure;
    send(gate, "", 1, MSG_NOSIGNAL);
    if (!receive(gate, &failure, sizeof failure))
        return NULL;
    if (failure.while_changing_user)
        return error_errno(failure.code, "cannot change user to run %s", command->name);
    if (failure.code == ENOENT && (!strchr(command->name, '/') || access(command->name, F_OK) == 0))
        return error_new("cannot run %s: its interpreter is missing; check its #! line, or its dynamic linker",
                         command->name);
    return error_errno(failure.code, "cannot run %s", command->name);
}

bool command_pass_signal(const struct command *command, int signal) {
    bool group_got_it = false;
    if (send(command->witness, &signal, sizeof signal, MSG_NOSIGNAL) == sizeof signal)
        receive(command->witness, &group_got_it, sizeof group_got_it);
    if (!command->ended && !(group_got_it && getpgid(command->pid) == getpgrp()))
        kill(command->pid, signal);
    return group_got_it;
}

void command_reap(struct command *command) {
    int status = 0;
    if (!command->ended && TEMP_FAILURE_RETRY(waitpid(command->pid, &status, 0)) == command->pid)
        command->status = status;
    command->ended = true;
}

int command_exit_code(const struct command *command) {
    return WIFSIGNALED(command->status) ? SHELL_SIGNAL_BASE + WTERMSIG(command->status) : WEXITSTATUS(command->status);
}

void command_free(struct command *command) {
    if (!command->name)
        return;
    close_descriptor(&command->gate);
    close_descriptor(&command->witness);
    if (command->witness_pid > 0) {
        kill(command->witness_pid, SIGKILL);
        waitpid(command->witness_pid, NULL, 0);
    }
    free(TAKE(command->name));
}
