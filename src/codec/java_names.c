#include "codec/java_names.h"

// The Java Virtual Machine Specification, table 4.3-A.
static const char *primitive_name(char letter) {
    static const char letters[] = "BCDFIJSZ";
    static const char *const names[] = {"byte", "char", "double", "float", "int", "long", "short", "boolean"};
    const char *found = letter ? strchr(letters, letter) : NULL;
    return found ? names[found - letters] : NULL;
}

// No part of a name in source code starts with a digit, so such a part is a hidden class's address or hash.
static struct str without_serial_numbers(struct str name) {
    size_t lambda = str_find(name, "$$Lambda");
    if (lambda != STR_NOT_FOUND)
        return str_head(name, lambda + strlen("$$Lambda"));
    for (size_t i = 1; i + 1 < name.length; i++) {
        char character = name.data[i];
        if ((character == '/' || character == '+' || character == '.') && is_digit(name.data[i + 1]))
            return str_head(name, i);
    }
    return name;
}

void java_add_class_name(struct buffer *out, struct str name) {
    size_t dimensions = 0;
    while (str_take_prefix(&name, "["))
        dimensions++;
    if (dimensions && name.length == 1 && primitive_name(name.data[0]))
        name = str_from(primitive_name(name.data[0]));
    else if (dimensions && str_take_prefix(&name, "L"))
        str_take_suffix(&name, ";");
    name = without_serial_numbers(name);
    for (size_t i = 0; i < name.length; i++)
        buffer_add_char(out, (char)(name.data[i] == '/' ? '.' : name.data[i]));
    while (dimensions--)
        buffer_add(out, "[]");
}

struct str java_package_of(struct str method) {
    for (int part = 0; part < 2; part++) {
        size_t dot = str_find_last_char(method, '.');
        method = str_head(method, dot == STR_NOT_FOUND ? 0 : dot);
    }
    return method;
}

bool java_class_is_lock(struct str name) {
    return str_take_prefix(&name, "java.util.concurrent.") &&
           (str_starts_with(name, "locks.Reentrant") || str_starts_with(name, "locks.StampedLock") ||
            str_starts_with(name, "Semaphore"));
}

bool java_method_takes_lock(struct str method) {
    if (str_take_prefix(&method, "java.util.concurrent.Semaphore."))
        return str_starts_with(method, "acquire") || str_is(method, "tryAcquire");
    if (!str_take_prefix(&method, "java.util.concurrent.locks."))
        return false;
    struct str class_name = str_take_until(&method, '.');
    if (str_starts_with(class_name, "Reentrant"))
        return str_starts_with(method, "lock") || str_starts_with(method, "tryLock");
    return str_is(class_name, "StampedLock") && str_starts_with(method, "acquire");
}
