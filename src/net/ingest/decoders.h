// One decoder for each protocol that brings profiles. An error is the client's fault: 413 for a limit, and else 400.
#pragma once

#include "net/http/exchange.h"
#include "net/ingest/intake.h"

typedef struct error *upload_decoder(struct intake *intake, const struct exchange *exchange);

MUST_USE upload_decoder decode_chunks;           // wick's own, from `wick agent --push`
MUST_USE upload_decoder decode_pyroscope_ingest; // /ingest
MUST_USE upload_decoder decode_pyroscope_push;   // PusherService/Push
MUST_USE upload_decoder decode_otlp;

// Pyroscope's `service{key=value,...}`. The labels borrow from `name`.
MUST_USE struct error *parse_service_name(struct str name, struct upload_hints *hints);
