#include "format/folded.h"

#include "base/text.h"
#include "query/stacks.h"

#include <inttypes.h>

/* The format has no quoting, so its separator is spelled as control characters are. */
static char *folded_name(const char *name)
{
	scoped(freep) char *safe = text_safe(name);
	char *folded = xcalloc(strlen(safe) + 1, strlen("\\x3b"));
	char *end = folded;

	for (const char *at = safe; *at; at++)
		end = *at == ';' ? stpcpy(end, "\\x3b") : mempcpy(end, at, 1);
	return xreallocarray(folded, (size_t)(end - folded) + 1, 1);
}

void folded_write(const struct query *query, const struct profile_style *style, FILE *out)
{
	scoped(stacks_free) struct stacks stacks = stacks_build(
		query, (struct stacks_form){style->inlined, .bare = true, .by = style->sort});
	scoped(freep) char **names = xcalloc(stacks.names.len + 1, sizeof(*names));
	/* At a frequency, samples weigh alike only if their event comes steadily, as cycles do. */
	const bool uneven = query->info.backend && !query->info.period &&
			    !query_weighs_time(query) && !strstr(query_event(query), "cycles");
	const bool counted =
		query->count >= 0 && query->weight == query->profile->weight && !uneven;

	for (size_t i = 0; i < stacks.len && !ferror(out); i++) {
		const struct stack *stack = &stacks.at[i];
		const uint64_t *counts = counted ? stack->samples : stack->weight;

		for (size_t depth = 0; depth < stack->depth; depth++) {
			const uint32_t name = stack->names[depth];

			names[name] = names[name] ?: folded_name(stacks.names.at[name].text);
			fputs(names[name], out);
			fputc(depth + 1 < stack->depth ? ';' : ' ', out);
		}
		/* Means would round rare stacks away, so "before" is scaled to as many runs as
		 * "after". */
		if (query->base)
			fprintf(out, "%.0f ",
				query_per_run(query->base, counts[1]) * (query->runs ?: 1));
		fprintf(out, "%" PRIu64 "\n", counts[0]);
	}
	for (size_t i = 0; i < stacks.names.len; i++)
		free(names[i]);
}
