// Java's names, the roles of libjvm's functions, and the lines of a JVM's log.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "codec/java_names.h"
#include "runtime/hotspot/classify.h"
#include "runtime/hotspot/event_log.h"

static void classes_are_spelled_as_in_source_code(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"java/util/Map$Entry", "java.util.Map$Entry"},
        {"[[B", "byte[][]"},
        {"B", "B"},
        {"[Ljava/lang/String;", "java.lang.String[]"},
        {"shop/v2/Till$1", "shop.v2.Till$1"},
        {"shop/Till$$Lambda$14+0x0000000800c01234", "shop.Till$$Lambda"},
        {"java/lang/invoke/LambdaForm$MH/0x00007f01000a1200", "java.lang.invoke.LambdaForm$MH"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        AUTO_BUFFER struct buffer name = {0};
        java_add_class_name(&name, str_from(cases[i][0]));
        assert_string_equal(buffer_text(&name), cases[i][1]);
    }
}

static void functions_have_their_roles(void **state) {
    (void)state;
    assert_int_equal(jvm_role_of("G1ParScanThreadState::trim_queue_to_threshold"), ROLE_GC);
    assert_int_equal(jvm_role_of("ZMark::work"), ROLE_GC);
    assert_int_equal(jvm_role_of("PhaseChaitin::Split"), ROLE_COMPILER);
    assert_int_equal(jvm_role_of("ZipLibrary::open"), ROLE_RUNTIME);
    assert_int_equal(jvm_role_of("JavaCalls::call_helper"), ROLE_RUNTIME);
}

static void describe(void *context, const struct runtime_event *event) {
    buffer_printf(context, "%s@%d+%d/%d", event->type, (int)event->time_ns, (int)event->duration_ns, event->tid);
    for (const struct runtime_field *field = event->fields; field < event->fields + event->field_count; field++) {
        if (field->text)
            buffer_printf(context, " %s=%s", field->key, field->text);
        else
            buffer_printf(context, " %s=%d", field->key, (int)field->number);
    }
    buffer_add_char(context, '\n');
}

static void assert_log(uint32_t version, const char *lines, const char *expected) {
    AUTO_BUFFER struct buffer events = {0};
    struct runtime_recording recording = {.sink = {.context = &events, .event = describe}};
    struct jvm_log log = {.descriptor = -1, .version = version};
    for (struct str rest = str_from(lines); rest.length;)
        jvm_log_parse_line(&log, &recording, str_take_until(&rest, '\n'));
    jvm_log_close(&log);
    assert_string_equal(buffer_text(&events), expected);
}

#define AT "[9000000ns][7][8]"

static void pauses_have_a_type_a_cause_and_a_start(void **state) {
    (void)state;
    assert_log(21,
               AT "[gc     ] GC(0) Pause Young (Normal) (G1 Evacuation Pause) 12M->11M(256M) 1.500ms\n" AT
                  "[gc] GC(1) Pause Young (Mixed) (G1 Evacuation Pause) (Evacuation Failure) 9M->9M(9M) 2.000ms\n" AT
                  "[gc] GC(2) Pause Full (System.gc()) 151M->0M(8M) 4.000ms\n" AT
                  "[gc] GC(3) Pause Remark 20M->20M(64M) 0.250ms\n" AT "[gc] GC(3) Concurrent Mark Cycle 8.000ms\n" AT
                  "[gc,phases] GC(4) Y: Pause Mark Start (Major) 0.125ms\n",
               "gc@7500000+1500000/8 type=Young cause=G1 Evacuation Pause\n"
               "gc@7000000+2000000/8 type=Mixed cause=G1 Evacuation Pause\n"
               "gc@5000000+4000000/8 type=Full cause=System.gc()\n"
               "gc@8750000+250000/8 type=Remark\n"
               "gc@8875000+125000/8 type=Mark Start\n");
}

static void discarded_code_is_a_deoptimisation_only_where_traps_are_not_logged(void **state) {
    (void)state;
    const char *lines = AT "[jit,compilation]   97 % !   3       a.T::main @ 10 (122 bytes)\n" AT
                           "[jit,compilation]   97 % !   3       a.T::main @ 10 (122 bytes)   made not entrant\n" AT
                           "[jit,compilation]    1     n 0       a.T::copy (native)   \n" AT
                           "[jit,compilation]   98       4       a.T::f (5 bytes)   made not entrant\n";
    assert_log(17, lines,
               "compile@9000000+0/8 function=a.T.main tier=c1 level=3 osr=1\ndeopt@9000000+0/8 function=a.T.f\n");
    assert_log(21, lines, "compile@9000000+0/8 function=a.T.main tier=c1 level=3 osr=1\n");
    assert_log(21, AT "[deoptimization] cid=  23 osr level=4 a.T.f(I)V trap_bci=10 osr_bci=2 unstable_if reinterpret\n",
               "deopt@9000000+0/8 function=a.T.f reason=unstable_if\n");
}

static void an_exception_counts_once_however_many_frames_it_leaves(void **state) {
    (void)state;
    assert_log(25,
               AT "[exceptions] Exception <a 'a/Oops'{0x00000000fc14ce30}: a secret>\n"
                  "[    ]  thrown in interpreter method <{method} {0x000000000919fc58} 'parse' '()I' in 'a/T'>\n" AT
                  "[exceptions] Exception <a 'a/Oops'{0x00000000fc14ce30}: a secret>\n"
                  " thrown in C1 compiled method <{method} {0x00007f3210400520} 'main' '()V' in 'a/T'>\n",
               "exception@9000000+0/8 class=a.Oops function=a.T.parse\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(classes_are_spelled_as_in_source_code),
        cmocka_unit_test(functions_have_their_roles),
        cmocka_unit_test(pauses_have_a_type_a_cause_and_a_start),
        cmocka_unit_test(discarded_code_is_a_deoptimisation_only_where_traps_are_not_logged),
        cmocka_unit_test(an_exception_counts_once_however_many_frames_it_leaves),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
