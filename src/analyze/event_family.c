#include "analyze/event_family.h"

static const struct {
    const char *type, *family;
} jfr_families[] = {
    {"jdk.GCPhasePause", "gc"},          {"jdk.Compilation", "compile"},          {"jdk.Deoptimization", "deopt"},
    {"jdk.ClassLoad", "class-load"},     {"jdk.JavaExceptionThrow", "exception"}, {"jdk.JavaErrorThrow", "exception"},
    {"jdk.JavaMonitorEnter", "monitor"},
};

const char *event_family(const struct profile *profile, const struct event *event) {
    struct str type = profile_string(profile, event->type);
    if (!str_starts_with(type, "jdk."))
        return type.data;
    for (size_t i = 0; i < ARRAY_SIZE(jfr_families); i++) {
        if (str_is(type, jfr_families[i].type))
            return jfr_families[i].family;
    }
    return NULL;
}
