#include "analyze/code.h"

// Each list is of prefixes, between spaces. One that ends in '$' is a whole name, and one that starts with '*' may
// stand anywhere in the name.
typedef const char *patterns;

static patterns gc_names = "(garbage GC$ gc_collect _PyGC_Collect v8::internal::Heap::CollectGarbage "
                           "v8::internal::Scavenger v8::internal::MarkCompact v8::internal::ConcurrentMarking "
                           "v8::internal::Sweeper runtime.gcBgMarkWorker runtime.gcAssistAlloc runtime.gcDrain "
                           "runtime.bgsweep runtime.bgscavenge runtime._GC$ ConcurrentGCThread:: GangWorker:: "
                           "WorkerThread::run G1ParScan G1ConcurrentMark G1Evacuate G1YoungCollector VM_G1 "
                           "VM_GenCollect VM_Parallel VM_Serial GCTaskThread:: PSScavenge ZDriver";
static patterns compiler_names = "CompileBroker:: C2Compiler:: Compiler::compile_method Compile:: Compilation:: "
                                 "v8::internal::compiler:: v8::internal::maglev:: v8::internal::baseline:: "
                                 "v8::internal::OptimizingCompile";
static patterns waiting_names = "(idle) [idle] schedule$ __schedule$ futex_wait __futex_abstimed_wait epoll_wait "
                                "epoll_pwait do_epoll_wait poll$ __poll$ ppoll$ select$ __select$ pselect "
                                "*nanosleep pthread_cond_wait pthread_cond_timedwait pthread_cond_clockwait "
                                "__pthread_cond_wait __pthread_cond_timedwait __pthread_clockjoin pthread_join "
                                "sem_wait sem_timedwait __new_sem_wait sigwait sigtimedwait __sigtimedwait "
                                "accept$ accept4$ wait4$ waitpid$ pause$ *.Unsafe.park java.lang.Object.wait "
                                "java.lang.Thread.sleep sun.nio.ch.EPoll.wait sun.nio.ch.Net.accept "
                                "java.lang.ref.Reference.waitFor runtime.gopark runtime.futexsleep";
static patterns contending_names = "__lll_lock_wait __GI___lll_lock_wait lll_mutex_lock ObjectMonitor::Enter "
                                   "ObjectMonitor::enter ObjectMonitor::TrySpin take_gil$ "
                                   "java.util.concurrent.locks.ReentrantLock$Sync.lock$ "
                                   "*Mutex).lockSlow *Mutex::lock_contended *RawMutex::lock_slow "
                                   "native_queued_spin_lock_slowpath __pv_queued_spin_lock_slowpath osq_lock$";
static patterns boxed_types = "Integer Long Double Float Short Character";
static patterns boxing_names = "runtime.convT Builtins_AllocateHeapNumber HeapNumber$";

static patterns runtime_programs = "python$ python2 python3 node$ nodejs$ java$";
static patterns runtime_modules = "libc.so libc- ld-linux ld-musl ld-2. libpthread libdl. libgcc_s [vdso] linux-vdso "
                                  "libpython libnode libuv. libjvm. "
                                  "libjli. libjava. libcoreclr.";
static patterns runtime_names = "_start$ __libc_ start_thread$ clone$ clone3$ __clone __GI_ _dl_ Py_ _Py PyEval_ "
                                "PyObject_ PyRun_ pymain_ v8:: node:: Builtins_ uv_run$ uv__ JavaCalls:: "
                                "JavaMain$ Interpreter$ call_stub$ std::rt:: std::sys::backtrace std::panicking::try "
                                "core::ops::function:: (program) (root) (idle) runtime. runtime/internal "
                                "internal/runtime java.lang.Thread.run java.lang.invoke. java.lang.reflect.Method. "
                                "jdk.internal.reflect. sun.reflect. sun.launcher. *$$Lambda";
static patterns runtime_files = "<frozen node: internal/ */importlib/ */runpy.py runpy.py */threading.py threading.py";
static patterns library_names = "std:: core:: alloc:: __gnu_cxx:: java. javax. jdk. sun. com.sun. kotlin. scala. "
                                "org.springframework. org.apache. org.eclipse. org.hibernate. io.netty. io.vertx. "
                                "io.grpc. com.google. com.fasterxml.";
static patterns library_files = "*site-packages/ *dist-packages/ *node_modules/ */lib/python */pkg/mod/ */vendor/ "
                                "*/.cargo/ /rustc/ /usr/include/ /usr/local/go/ /usr/lib/go /usr/share/go";
static patterns library_modules = "/usr/lib/lib /usr/lib/x86_64 /usr/lib/aarch64 /usr/lib64/ /usr/lib/jvm/ /lib/ "
                                  "/lib64/ *libstdc++ */lib/python *node_modules/";

static bool matches_pattern(struct str text, struct str pattern) {
    if (pattern.data[0] == '*')
        return memmem(text.data, text.length, pattern.data + 1, pattern.length - 1);
    if (text.data[0] != pattern.data[0])
        return false;
    return str_equal(str_take_suffix(&pattern, "$") ? text : str_head(text, pattern.length), pattern);
}

static bool matches(struct str text, patterns list) {
    while (text.length && *list) {
        const char *end = strchrnul(list, ' ');
        if (matches_pattern(text, str_between(list, end)))
            return true;
        list = *end ? end + 1 : end;
    }
    return false;
}

// Profilers spell a Java method java.lang.Thread.run, java/lang/Thread.run or Ljava/lang/Thread;::run.
static struct str dotted_java_name(struct str name, char *dotted, size_t size) {
    size_t length = 0;
    if (str_contains(name, ";:") || str_contains(name, ":::"))
        str_take_prefix(&name, "L");
    for (size_t i = 0; i < name.length && length < size; i++) {
        bool separates = strchr("/;:", name.data[i]);
        if (!separates)
            dotted[length++] = name.data[i];
        else if (length && dotted[length - 1] != '.')
            dotted[length++] = '.';
    }
    return (struct str){dotted, length};
}

static enum frame_kind guess_kind(struct str name) {
    if (matches(name, "py:: *.py: *.py)"))
        return FRAME_PYTHON;
    if (matches(name, "JS: LazyCompile: *.js: *.js) *(node: *.mjs: *.ts:"))
        return FRAME_JS;
    return matches(name, "java/ Ljava/ javax/ jdk/ sun/ Lsun/ org/ Lorg/ com/ Lcom/ io/netty Lio/") ? FRAME_JAVA
                                                                                                    : FRAME_OTHER;
}

// java.lang.Integer as an allocated type, or java.lang.Integer.valueOf.
static bool boxes(struct str name) {
    if (!str_take_prefix(&name, "java.lang."))
        return matches(name, boxing_names);
    struct str type = str_take_until(&name, '.');
    return matches(type, boxed_types) && !str_contains(type, "[") && (!name.length || matches(name, "valueOf"));
}

static unsigned find_traits(const struct frame *frame, struct str name) {
    unsigned traits = boxes(name) ? CODE_BOXES : 0;
    if (frame->role == ROLE_GC || matches(name, gc_names))
        traits |= CODE_GC;
    if (frame->role == ROLE_COMPILER || matches(name, compiler_names))
        traits |= CODE_COMPILER;
    if (frame->role == ROLE_TRUNCATED || matches(name, "[truncated"))
        traits |= CODE_TRUNCATED;
    if (frame->role == ROLE_UNNAMED || matches(name, "[unknown 0x *+0x"))
        traits |= CODE_UNNAMED;
    if (matches(name, waiting_names))
        traits |= CODE_WAITS;
    return matches(name, contending_names) ? traits | CODE_CONTENDS : traits;
}

static bool is_runtime_module(struct str module) {
    return matches(str_basename(module), runtime_modules) || matches(str_basename(module), runtime_programs);
}

static enum code_origin find_origin(const struct profile *profile, const struct frame *frame, struct str name,
                                    struct code code) {
    if (frame->role == ROLE_ROOT || frame->role == ROLE_TYPE || (code.traits & CODE_TRUNCATED))
        return ORIGIN_MARKER;
    if (code.kind == FRAME_KERNEL)
        return ORIGIN_LIBRARY;
    bool is_script = code.kind == FRAME_PYTHON || code.kind == FRAME_JS;
    bool is_managed = is_script || code.kind == FRAME_JAVA;
    // A script's frame in a text format has its file in its name.
    struct str file = is_script && !frame->file ? name : profile_string(profile, frame->file);
    struct str module = is_managed ? STR("") : profile_string(profile, frame->module);
    bool is_builtin = frame->kind == FRAME_JS && !frame->file && !frame->line && !(frame->flags & FRAME_VERBATIM);
    if (frame->role == ROLE_RUNTIME || (code.traits & (CODE_GC | CODE_COMPILER)))
        return ORIGIN_RUNTIME;
    if (is_script ? matches(file, runtime_files) || matches(file, "*(node: *node:internal *<frozen")
                  : matches(name, runtime_names) || is_runtime_module(module))
        return ORIGIN_RUNTIME;
    if (matches(name, library_names) || matches(file, library_files) || matches(module, library_modules))
        return ORIGIN_LIBRARY;
    bool is_nameless = (code.traits & CODE_UNNAMED) && !module.length;
    bool is_system_call = !frame->file && !module.length && (code.traits & (CODE_WAITS | CODE_CONTENDS));
    return is_builtin || is_nameless || is_system_call ? ORIGIN_LIBRARY : ORIGIN_USER;
}

struct code code_classify(const struct profile *profile, const struct frame *frame) {
    struct str name = profile_string(profile, frame->name);
    struct code code = {frame->kind};
    // A folded file does not say which frame is the process.
    bool names_runtime = code.kind == FRAME_OTHER && !frame->module && !frame->file && matches(name, runtime_programs);
    if (frame->role == ROLE_ROOT || (names_runtime && !str_contains(name, "+0x")))
        return (struct code){code.kind, ORIGIN_MARKER};
    if (code.kind == FRAME_OTHER || code.kind == FRAME_JIT) {
        enum frame_kind guess = guess_kind(name);
        code.kind = guess == FRAME_OTHER ? code.kind : guess;
    }
    char dotted[160];
    if (code.kind == FRAME_JAVA)
        name = dotted_java_name(name, dotted, sizeof(dotted));
    code.traits = find_traits(frame, name);
    // The user's own select() or poll() is no system call.
    if (code.kind == FRAME_PYTHON || code.kind == FRAME_JS)
        code.traits &= matches(name, "(") ? ~0U : ~(unsigned)CODE_WAITS;
    code.origin = find_origin(profile, frame, name, code);
    return code;
}
