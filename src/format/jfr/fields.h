// Turns a field of any JFR event into the model's fields.
#pragma once

#include "format/jfr/chunk.h"

typedef VECTOR(struct field) jfr_field_vector;

// Passes the field and adds a value for each leaf in it, under keys such as `heapSpace.start` and `counts.0`. Times
// become ns, and constants their names.
void jfr_flatten_field(struct jfr_chunk *chunk, const struct jfr_field *field, struct cursor *cursor,
                       jfr_field_vector *out);
