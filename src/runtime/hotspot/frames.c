#include "runtime/hotspot/frames.h"

#include "runtime/hotspot/classify.h"
#include "runtime/hotspot/methods.h"
#include "runtime/hotspot/nmethods.h"

enum {
    MAX_STUBS = 16384,
    MAX_STUB_NAME = 128,
};

// share/runtime/stubCodeGenerator.hpp
struct stub_description {
    uint64_t next, group, name, begin, end;
};

// Hundreds of routines share a few blobs. The VM lists them newest first, and adds more as its compilers start.
static void read_new_stubs(struct jvm *jvm) {
    uint64_t list = jvm_find_symbol(jvm, "_ZN12StubCodeDesc5_listE");
    uint64_t newest = list ? jvm_read_word(jvm, list) : 0;
    struct stub_description stub = {.next = newest};
    while (stub.next && stub.next != jvm->newest_stub && jvm->stubs.count < MAX_STUBS &&
           process_read(jvm->process, stub.next, &stub, sizeof stub)) {
        vector_push(&jvm->stubs, (struct jvm_stub){stub.begin, stub.end, stub.name});
    }
    jvm->newest_stub = newest;
}

static uint64_t stub_name_address(struct jvm *jvm, const struct walk_frame *frame) {
    uint64_t address = walk_frame_code_address(frame);
    read_new_stubs(jvm);
    VECTOR_FOR_EACH(stub, &jvm->stubs) {
        if (address >= stub->start && address < stub->end)
            return stub->name;
    }
    return frame->detail;
}

static struct named_frame stub_frame(struct jvm *jvm, const struct walk_frame *frame) {
    struct named_frame named = {
        .function = "call_stub", .module = "JVM stubs", .kind = FRAME_JIT, .role = ROLE_RUNTIME};
    if (frame->address == jvm->layout.call_stub_return)
        return named;
    jvm->text.length = 0;
    char *name = buffer_reserve(&jvm->text, MAX_STUB_NAME);
    named.function = "[JVM stub]";
    if (process_read_string(jvm->process, stub_name_address(jvm, frame), name, MAX_STUB_NAME) && name[0])
        named.function = name;
    named.role = jvm_role_of(named.function);
    return named;
}

static void name_interpreted(struct jvm *jvm, const struct walk_frame *frame, uint64_t time_ns,
                             struct frame_names *names) {
    const struct java_method *method = jvm_find_method(jvm, frame->address, time_ns);
    names->frames[0] = java_method_frame(method, method ? frame->detail - method->bytecode : 0, TIER_INTERPRETED);
    names->lifetime = NAME_FOR_BATCH;
    names->trusted_until_ns = method ? java_method_trusted_until(jvm, method) : 0;
}

void jvm_name_frame(struct jvm *jvm, const struct walk_frame *frame, uint64_t time_ns, struct frame_names *names) {
    if (frame->variant == HOTSPOT_COMPILED) {
        jvm_name_compiled(jvm, frame, time_ns, names);
        return;
    }
    names->count = 1;
    names->lifetime = NAME_FOR_GOOD;
    switch (frame->variant) {
    case HOTSPOT_INTERPRETED:
        name_interpreted(jvm, frame, time_ns, names);
        break;
    case HOTSPOT_STUB:
        names->frames[0] = stub_frame(jvm, frame);
        break;
    case HOTSPOT_CONTINUATION:
        names->frames[0] = (struct named_frame){
            .function = "jdk.internal.vm.Continuation.enterSpecial",
            .file = "Continuation.java",
            .module = "jdk.internal.vm",
            .kind = FRAME_JAVA,
        };
        break;
    default:
        names->frames[0] = (struct named_frame){.function = "[frames in the heap]", .kind = FRAME_JAVA};
    }
}
