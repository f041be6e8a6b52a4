#include "object/confine.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/audit.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    NOBODY = 65534,
    USUAL_DESCRIPTOR_LIMIT = 1024
};

static const unsigned allowed_calls[] = {
    SYS_read,    SYS_pread64, SYS_write,  SYS_recvmsg,      SYS_recvfrom,        SYS_close,
    SYS_fstat,   SYS_lseek,   SYS_brk,    SYS_mmap,         SYS_munmap,          SYS_mprotect,
    SYS_mremap,  SYS_madvise, SYS_futex,  SYS_exit,         SYS_exit_group,      SYS_dup,
    SYS_sysinfo, SYS_getpid,  SYS_gettid, SYS_rt_sigreturn, SYS_restart_syscall, SYS_newfstatat,
};

// libelf asks for a descriptor's flags. fcntl()'s other commands can send signals.
static const struct sock_filter filter_end[] = {
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_fcntl, 0, 2),
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[1])),
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, F_GETFD, 1, 0),
    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
};

static bool filter_system_calls(void) {
    enum {
        START = 4,
        CALLS = ARRAY_SIZE(allowed_calls),
        LENGTH = START + CALLS + ARRAY_SIZE(filter_end)
    };
    struct sock_filter filter[LENGTH] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AUDIT_ARCH_X86_64, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
    };
    for (size_t i = 0; i < CALLS; i++) {
        uint8_t to_allow = (uint8_t)(LENGTH - 2 - (START + i));
        filter[START + i] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, allowed_calls[i], to_allow, 0);
    }
    for (size_t i = 0; i < ARRAY_SIZE(filter_end); i++)
        filter[START + CALLS + i] = filter_end[i];
    struct sock_fprog program = {LENGTH, filter};
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

static void close_all_but(int kept) {
    for (int descriptor = 0; descriptor < kept; descriptor++)
        close(descriptor);
    if (syscall(SYS_close_range, kept + 1, ~0U, 0) != 0) {
        for (int descriptor = kept + 1; descriptor < USUAL_DESCRIPTOR_LIMIT; descriptor++)
            close(descriptor);
    }
}

static void limit_resources(void) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    // AddressSanitizer reserves terabytes.
    const rlim_t memory_limit = (rlim_t)4 << 30;
    if (!dlsym(RTLD_DEFAULT, "__asan_init"))
        setrlimit(RLIMIT_DATA, &(struct rlimit){memory_limit, memory_limit});
}

// This fails in a user namespace that maps no other user.
static bool become_nobody(void) {
    return setgroups(0, NULL) == 0 && setresgid(NOBODY, NOBODY, NOBODY) == 0 && setresuid(NOBODY, NOBODY, NOBODY) == 0;
}

static bool drop_capabilities(void) {
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    return syscall(SYS_capset, &header, none) == 0;
}

struct error *confine_process(int kept) {
    close_all_but(kept);
    limit_resources();
    bool is_root = geteuid() == 0 && !become_nobody();
    bool has_capabilities = !drop_capabilities();
    prctl(PR_SET_DUMPABLE, 0);
    if (!filter_system_calls() && (is_root || has_capabilities))
        return error_errno(errno, "cannot give up root's powers in order to parse it");
    return NULL;
}
