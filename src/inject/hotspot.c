// A JVMTI agent that passes on the allocations which the JVM samples itself.
//
// The few parts of JVMTI that it uses are declared here, by the numbers in the JVM Tool Interface specification, so
// that wick builds without a JDK.
#include "inject/process.h"
#include "inject/sampler.h"
#include "inject/widening.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Both a JavaVM and a jvmtiEnv point at a table of functions.
typedef void *const *const *interface;
#define CALL(self, position, ...) ((int (*)(interface, ...))(*(self))[(position)-1])(self, __VA_ARGS__)

enum position {
    GET_ENV = 7, // of the JavaVM
    SET_EVENT_NOTIFICATION_MODE = 2,
    DEALLOCATE = 47,
    GET_CLASS_SIGNATURE = 48,
    SET_TAG = 107,
    FOLLOW_REFERENCES = 115,
    SET_EVENT_CALLBACKS = 122,
    ADD_CAPABILITIES = 142,
    SET_HEAP_SAMPLING_INTERVAL = 156,
};

enum event {
    FIRST_EVENT = 50,
    VM_DEATH = 51,
    THREAD_START = 52,
    OBJECT_FREE = 83,
    SAMPLED_OBJECT_ALLOC = 86,
};

enum {
    VERSION_11 = 0x300b0000,
    ENABLE = 1,
    SKIP_UNTAGGED = 8,
    VISIT_OBJECTS = 0x100,
    HEAP_CALLBACK_COUNT = 16,
    HEAP_REFERENCE_CALLBACK = 1,
};

#define CAN_TAG_OBJECTS (UINT64_C(1) << 0)
#define CAN_GENERATE_OBJECT_FREE_EVENTS (UINT64_C(1) << 32)
#define CAN_GENERATE_SAMPLED_OBJECT_ALLOC_EVENTS (UINT64_C(1) << 43)

static bool follows_objects;
static _Atomic uint64_t last_tag;

// The JVM draws the gap to a thread's next sample as the thread is made, and just before each sample's event
// (share/runtime/threadHeapSampler.cpp). So a new interval holds for a thread from its next sample but one.
static _Atomic uint32_t vm_widening;
static INJECT_THREAD_LOCAL uint32_t gap_widening;

// Tags count from one. Doubled and made odd, they are the address of nothing that malloc() returns.
static uint64_t id_of(uint64_t tag) {
    return tag ? 2 * tag + 1 : 0;
}

// `[[B` becomes `byte[][]`, and `Ljava/util/List;` becomes `java.util.List`, as in codec/java_names.h.
static void spell_type(const char *signature, char type[CHANNEL_TYPE_SIZE]) {
    static const char letters[] = "BCDFIJSZ";
    static const char names[][8] = {"byte", "char", "double", "float", "int", "long", "short", "boolean"};
    size_t dimensions = strspn(signature, "[");
    const char *primitive = signature[dimensions] ? strchr(letters, signature[dimensions]) : letters;
    const char *name = primitive ? names[primitive - letters] : signature + dimensions + 1;
    const char *lambda = strstr(name, "$$Lambda");
    size_t length = lambda ? (size_t)(lambda - name) + strlen("$$Lambda") : strcspn(name, ".;");
    size_t used = 0;
    for (; used < length && used < CHANNEL_TYPE_SIZE - 1; used++)
        type[used] = (char)(name[used] == '/' ? '.' : name[used]);
    for (; dimensions > 0 && used < CHANNEL_TYPE_SIZE - 2; dimensions--) {
        type[used++] = '[';
        type[used++] = ']';
    }
    type[used] = '\0';
}

static void set_interval(interface jvmti, const struct channel *channel, uint32_t widening) {
    uint64_t period = channel->period << widening;
    CALL(jvmti, SET_HEAP_SAMPLING_INTERVAL, (int)(period < INT32_MAX ? period : INT32_MAX));
    vm_widening = widening;
}

// Returns the widening that this sample was drawn with.
static uint32_t pace_samples(interface jvmti, const struct channel *channel) {
    uint32_t drawn_with = gap_widening;
    gap_widening = vm_widening;
    uint32_t wanted = channel->may_widen ? widening_after_sample(monotonic_ns()) : 0;
    if (wanted != vm_widening)
        set_interval(jvmti, channel, wanted);
    return drawn_with;
}

static void on_thread_start(interface jvmti, void *jni, void *thread) {
    (void)jvmti, (void)jni, (void)thread;
    gap_widening = vm_widening;
}

static void on_sample(interface jvmti, void *jni, void *thread, void *object, void *class, int64_t size) {
    (void)jni, (void)thread;
    const struct channel *channel = sampler_channel();
    if (!channel) {
        CALL(jvmti, SET_EVENT_NOTIFICATION_MODE, !ENABLE, SAMPLED_OBJECT_ALLOC, NULL);
        return;
    }
    uint32_t widening = pace_samples(jvmti, channel);
    int64_t countdown = sampler_pause();
    char type[CHANNEL_TYPE_SIZE] = "java.lang.Object";
    char *signature = NULL;
    if (CALL(jvmti, GET_CLASS_SIGNATURE, class, &signature, NULL) == 0) {
        spell_type(signature, type);
        CALL(jvmti, DEALLOCATE, signature);
    }
    uint64_t tag = follows_objects ? ++last_tag : 0;
    if (tag && CALL(jvmti, SET_TAG, object, tag) != 0)
        tag = 0;
    sampler_resume(countdown);
    sampler_send((size_t)size, id_of(tag), type, widening);
}

static void on_free(interface jvmti, uint64_t tag) {
    (void)jvmti;
    sampler_forget(id_of(tag));
}

struct reached {
    uint64_t last_tag;
    uint8_t bits[];
};

static int on_reference(int kind, const void *details, int64_t class_tag, int64_t referrer_class_tag, int64_t size,
                        const uint64_t *tag, const uint64_t *referrer_tag, int length, struct reached *reached) {
    (void)kind, (void)details, (void)class_tag, (void)referrer_class_tag, (void)size, (void)referrer_tag, (void)length;
    if (*tag <= reached->last_tag)
        reached->bits[*tag / 8] |= (uint8_t)(1 << *tag % 8);
    return VISIT_OBJECTS;
}

// Garbage that has not been collected yet is no leak. A collection cannot be asked for this late, because the
// collector's threads have stopped, so the references are followed instead.
static void forget_unreachable(interface jvmti) {
    uint64_t last = last_tag;
    struct reached *reached = calloc(1, sizeof *reached + last / 8 + 1);
    if (!reached)
        return;
    reached->last_tag = last;
    void *callbacks[HEAP_CALLBACK_COUNT] = {[HEAP_REFERENCE_CALLBACK] = (void *)on_reference};
    if (CALL(jvmti, FOLLOW_REFERENCES, SKIP_UNTAGGED, NULL, NULL, callbacks, reached) == 0) {
        for (uint64_t tag = 1; tag <= last; tag++) {
            if (!(reached->bits[tag / 8] >> tag % 8 & 1))
                sampler_forget(id_of(tag));
        }
    }
    free(reached);
}

static void on_death(interface jvmti, void *jni) {
    (void)jni;
    if (follows_objects && sampler_channel())
        forget_unreachable(jvmti);
    sampler_flush();
}

// Whatever fails, the result is success, for otherwise the JVM would refuse to start.
INJECT_EXPORT int Agent_OnLoad(interface vm, const char *options,
                               void *reserved) { // NOLINT(readability-identifier-naming)
    (void)options, (void)reserved;
    static bool is_loaded;
    const struct channel *channel = sampler_channel();
    interface jvmti = NULL;
    if (is_loaded || !channel || CALL(vm, GET_ENV, &jvmti, VERSION_11) != 0)
        return 0;
    is_loaded = true;
    follows_objects = channel->wants_heap;
    uint64_t capabilities[2] = {CAN_GENERATE_SAMPLED_OBJECT_ALLOC_EVENTS};
    if (follows_objects)
        capabilities[0] |= CAN_TAG_OBJECTS | CAN_GENERATE_OBJECT_FREE_EVENTS;
    void *callbacks[SAMPLED_OBJECT_ALLOC - FIRST_EVENT + 1] = {
        [VM_DEATH - FIRST_EVENT] = (void *)on_death,
        [THREAD_START - FIRST_EVENT] = (void *)on_thread_start,
        [OBJECT_FREE - FIRST_EVENT] = (void *)on_free,
        [SAMPLED_OBJECT_ALLOC - FIRST_EVENT] = (void *)on_sample,
    };
    if (CALL(jvmti, ADD_CAPABILITIES, capabilities) != 0 ||
        CALL(jvmti, SET_EVENT_CALLBACKS, callbacks, (int)sizeof callbacks) != 0)
        return 0;
    set_interval(jvmti, channel, 0);
    if (channel->may_widen)
        CALL(jvmti, SET_EVENT_NOTIFICATION_MODE, ENABLE, THREAD_START, NULL);
    CALL(jvmti, SET_EVENT_NOTIFICATION_MODE, ENABLE, SAMPLED_OBJECT_ALLOC, NULL);
    CALL(jvmti, SET_EVENT_NOTIFICATION_MODE, ENABLE, VM_DEATH, NULL);
    if (follows_objects)
        CALL(jvmti, SET_EVENT_NOTIFICATION_MODE, ENABLE, OBJECT_FREE, NULL);
    return 0;
}

// `java`, `javac` and the JDK's other programs all start here, whichever script runs them (libjli's java.h). Adding
// the agent to their arguments avoids JAVA_TOOL_OPTIONS, which a JVM announces on its standard error.
INJECT_EXPORT int JLI_Launch(int argc, char **argv, int jargc, const char **jargv, int appclassc,
                             const char **appclassv, // NOLINT(readability-identifier-naming)
                             const char *full_version, const char *dot_version, const char *program_name,
                             const char *launcher_name, uint8_t is_tool, uint8_t expands_wildcards, uint8_t is_windowed,
                             int ergonomics) {
    static char option[4096];
    __typeof__(JLI_Launch) *launch = (__typeof__(launch))dlsym(RTLD_NEXT, "JLI_Launch");
    Dl_info self;
    // Without arguments the launcher prints its usage.
    char **arguments = argc > 1 ? calloc((size_t)argc + 2, sizeof *arguments) : NULL;
    if (arguments && sampler_channel() && dladdr(option, &self) &&
        snprintf(option, sizeof option, "%s-agentpath:%s", is_tool ? "-J" : "", self.dli_fname) < (int)sizeof option) {
        arguments[0] = argv[0];
        arguments[1] = option;
        memcpy(arguments + 2, argv + 1, (size_t)(argc++ - 1) * sizeof *argv);
        argv = arguments;
    }
    int status = launch(argc, argv, jargc, jargv, appclassc, appclassv, full_version, dot_version, program_name,
                        launcher_name, is_tool, expands_wildcards, is_windowed, ergonomics);
    free(arguments);
    return status;
}
