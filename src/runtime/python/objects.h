// Reads Python objects out of a running process. Whatever is not what it should be gives false or 0.
#pragma once

#include "base/buffer.h"
#include "runtime/python/layout.h"

// 0 for memory that cannot be read.
uint64_t python_read_pointer(const struct python_image *image, uint64_t address);
// Appends a str as UTF-8, cut to a few thousand characters.
bool python_read_text(const struct python_image *image, uint64_t object, struct buffer *text);
// Appends the contents of a bytes object.
bool python_read_bytes(const struct python_image *image, uint64_t object, struct buffer *bytes);
// The value of an attribute of an instance of a class that is written in Python.
uint64_t python_read_attribute(const struct python_image *image, uint64_t object, const char *name);
