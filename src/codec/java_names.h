// Java's names as its programmers write them, the same from a live JVM, a JFR file and a thread dump.
#pragma once

#include "base/buffer.h"

// Adds a class's name, given as the JVM spells it: `java/util/Map$Entry` becomes `java.util.Map$Entry` and `[[B`
// becomes `byte[][]`. A generated class loses the serial number and address that differ from run to run.
void java_add_class_name(struct buffer *out, struct str name);

// `java.util` for `java.util.HashMap.put`.
struct str java_package_of(struct str method);

// Whether a thread that is parked on an object of this class, or below this method, waits for a lock and not for work
// or a condition.
bool java_class_is_lock(struct str name);
bool java_method_takes_lock(struct str method);
