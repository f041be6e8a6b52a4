// Fields of a multipart/form-data body (RFC 7578).
#pragma once

#include "base/error.h"
#include "base/str.h"

bool is_multipart(const char *content_type);
// Sets `contents` to the field called `name`, borrowed from `body`; its data is NULL when there is none.
// A body that stops before its closing boundary is an error.
MUST_USE struct error *multipart_find(const char *content_type, struct str body, const char *name,
                                      struct str *contents);
