// Tokens come from a file or the environment, never from a flag, which other users could read in /proc.
#pragma once

#include "base/error.h"

#define READ_TOKEN_VARIABLE "WICK_READ_TOKEN"
#define WRITE_TOKEN_VARIABLE "WICK_WRITE_TOKEN"

// Reads `path`, or `variable` when `path` is NULL. The caller frees `*token`, which is NULL when neither is given.
MUST_USE struct error *token_load(const char *path, const char *variable, char **token);
// Whether an Authorization header carries `token`: as a bearer token, or as basic authentication's password.
// The time taken says nothing about how much of it was right.
bool token_is_presented(const char *authorization, const char *token);
