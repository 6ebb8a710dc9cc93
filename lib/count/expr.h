/* Arithmetic over events, for --metric. pmutool-stat(1) gives the syntax. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

enum {
	EXPR_MAX_BYTES = 4096,
	EXPR_MAX_DEPTH = 32,
};

struct expr {
	struct strings names; /* the distinct events, in order of first use */
	struct {
		VEC(struct expr_step);
	} steps; /* in postfix order */
};

struct error *expr_parse(const char *text, struct expr *expr);
void expr_free(struct expr *expr);

/* `values` go with `names`; `seconds` is duration_time. A division by zero gives NaN. */
double expr_evaluate(const struct expr *expr, const double *values, double seconds);
