/* The kernel's tracepoints, from tracefs. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

#include <stdint.h>

/* Adds each "subsystem:name" that the glob matches, ignoring case. */
struct error *tracepoint_match(const char *glob, struct strings *names);

struct error *tracepoint_id(const char *name, uint64_t *id);
