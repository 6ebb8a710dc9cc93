/* A measurement's warnings and reasons. */
#pragma once

#include "base/intern.h"

/* A zeroed one is empty. It keeps each text once, in a place that never moves. */
struct count_log {
	struct intern warnings, reasons;
	const char *failure; /* why the first run that failed did, or NULL */
};

__attribute__((format(printf, 2, 3))) void count_log_warn(struct count_log *log, const char *format,
							  ...);
void count_log_warn_all(struct count_log *log, const struct strings *warnings);
/* Gives the log's own copy. */
const char *count_log_reason(struct count_log *log, const char *text);
void count_log_fail(struct count_log *log, const char *failure);
void count_log_free(struct count_log *log);
