/* A metric's figure as text, with as many digits as its interval bears. */
#pragma once

#include "query/estimate.h"

enum metric_wording {
	WORDS_VALUE, /* "1.49" */
	WORDS_CELL,  /* "1.49+-0.04", or "<0.4" for 0; a share of the cycles has no decimals */
	WORDS_FULL,  /* the same, but a share has its decimals too */
	WORDS_RANGE, /* "1.49 (1.45 to 1.53)" */
};

/* A dash if there is no figure. Of its unit, it has only a %. The caller frees it. */
char *metric_words(const struct query_metric *metric, struct estimate estimate,
		   enum metric_wording wording);

/* The same for an amount with an interval, as in "31k+-4k". */
char *estimate_words(struct estimate estimate);

/* Its unit, unless that is a part of its figures; or "". */
const char *metric_words_unit(const struct query_metric *metric);
