#include "runtime/hotspot/threads.h"

#include "base/utf8.h"
#include "runtime/hotspot/layout.h"

#include <stdio.h>

enum {
    MAX_THREADS = 1 << 16,
    MAX_NAME_BYTES = 256,
    NOT_JAVA = 1,
};

static pid_t tid_of(const struct jvm *jvm, uint64_t thread) {
    uint64_t os_thread = jvm_read_field(jvm, thread, "JavaThread::_osthread|Thread::_osthread", 8);
    return (pid_t)jvm_read_field(jvm, os_thread, "OSThread::_thread_id", 4);
}

// Notes threads, newest first, as far as the wanted one.
static uint64_t find_thread(struct jvm *jvm, pid_t tid) {
    uint64_t list = jvm_read_field(jvm, 0, "ThreadsSMRSupport::_java_thread_list", 8);
    uint64_t items = jvm_read_field(jvm, list, "ThreadsList::_threads", 8);
    uint64_t left = list ? MIN(jvm_read_field(jvm, list, "ThreadsList::_length", 4), MAX_THREADS) : MAX_THREADS;
    uint64_t linked = jvm_read_field(jvm, 0, "Threads::_thread_list", 8); // JDK 11
    if (jvm->threads.count > MAX_THREADS)
        map_clear(&jvm->threads);
    while (left-- > 0 && (list || linked)) {
        uint64_t thread = list ? jvm_read_word(jvm, items + 8 * left) : linked;
        linked = jvm_read_field(jvm, thread, "JavaThread::_next", 8);
        pid_t found = tid_of(jvm, thread);
        map_put(&jvm->threads, (uint64_t)found, thread);
        if (found == tid)
            return thread;
    }
    return 0;
}

static uint64_t thread_object(const struct jvm *jvm, uint64_t thread) {
    uint64_t object = jvm_read_field(jvm, thread, "JavaThread::_threadObj", 8);
    if (jvm->version == 11 || !object)
        return object;
    // It is a handle, which is never compressed.
    object = jvm_read_word(jvm, object);
    bool is_coloured = jvm->layout.chunk.reference_form == HOTSPOT_REFERENCE_COLOURED;
    return is_coloured ? hotspot_decode_reference(&jvm->layout.chunk, object) : object;
}

static uint32_t string_field(const struct jvm *jvm, const char *field) {
    char symbol[64];
    snprintf(symbol, sizeof symbol, "_ZN16java_lang_String%s%s_offsetE", jvm->version == 11 ? "12" : "13_", field);
    return jvm_java_field_offset(jvm, symbol);
}

static bool add_string(const struct jvm *jvm, uint64_t string, struct buffer *out) {
    uint32_t value_offset = string_field(jvm, "value");
    uint64_t array = jvm_read_reference(jvm, string + value_offset);
    size_t width = jvm_read_number(jvm, string + string_field(jvm, "coder"), 1) ? 2 : 1;
    // An array's length follows the header of an object, and before JDK 22 its elements start on a multiple of eight.
    uint64_t elements = array + jvm->object_header_size + 4;
    size_t length = jvm_read_number(jvm, elements - 4, 4);
    if (jvm->version < 22)
        elements += elements % 8;
    uint8_t bytes[MAX_NAME_BYTES];
    if (!value_offset || length > sizeof bytes || !process_read(jvm->process, elements, bytes, length))
        return false;
    for (struct cursor text = cursor_over(bytes, length); cursor_left(&text);) {
        uint32_t character = (uint32_t)cursor_number(&text, width);
        if (character == 0)
            return false;
        if (character >> 10 == 0xd800 >> 10)
            character = 0x10000 + ((character & 0x3ff) << 10 | (cursor_u16(&text) & 0x3ff));
        utf8_encode(out, character);
    }
    return length > 0;
}

bool jvm_thread_name(struct jvm *jvm, pid_t inner_tid, char *name, size_t size) {
    uint32_t name_offset = jvm_java_field_offset(jvm, "_ZN16java_lang_Thread12_name_offsetE");
    uint64_t thread = map_get(&jvm->threads, (uint64_t)inner_tid);
    if (!name_offset || thread == NOT_JAVA)
        return false;
    if (!thread || tid_of(jvm, thread) != inner_tid)
        thread = find_thread(jvm, inner_tid);
    if (!thread) {
        map_put(&jvm->threads, (uint64_t)inner_tid, NOT_JAVA);
        return false;
    }
    AUTO_BUFFER struct buffer text = {0};
    uint64_t object = thread_object(jvm, thread);
    uint64_t string = jvm_read_reference(jvm, object + name_offset);
    // The collector may have moved them meanwhile.
    if (!add_string(jvm, string, &text) || object != thread_object(jvm, thread) ||
        string != jvm_read_reference(jvm, object + name_offset))
        return false;
    snprintf(name, size, "%s", buffer_text(&text));
    return true;
}
