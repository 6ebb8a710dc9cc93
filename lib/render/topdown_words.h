/* What a top-down tree's verdict comes to, in the same words for counts and for profiles. */
#pragma once

#include "base/intern.h"
#include "result/topdown.h"

struct topdown_wording {
	const char *indent;
	const char *kind, *where; /* "" or, say, " for cpu_core" and " on S0" */
	struct intern *described; /* the parts whose description is not to be given again */
	FILE *out;
};

/* Names the cause of one of the tree's verdicts and describes it, or says why there is none. */
void topdown_explain(const struct topdown_tree *tree, const struct topdown_verdict *verdict,
		     const struct topdown_wording *wording);

/* Says that the part is no loss. */
void topdown_explain_useful(const struct topdown_part *part, const struct topdown_wording *wording);

/* The options of `record` that sample the part's precise event, to be freed; or NULL. */
char *topdown_precise_options(const struct topdown_part *part);
