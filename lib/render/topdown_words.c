#include "render/topdown_words.h"

#include "base/text.h"
#include "render/terminal.h"

#include <math.h>

static void describe(const struct topdown_part *part, const struct topdown_wording *wording)
{
	const size_t known = wording->described->keys.len;
	scoped(freep) char *text = xstrdup(part->description);

	for (char *at = text; (at = strchr(at, '\n'));)
		*at = ' ';
	if (*text && intern_add_text(wording->described, part->name) == known)
		terminal_paragraph(wording->out, wording->indent, "%s%s", text,
				   text_ends_with(text, ".") ? "" : ".");
	if (part->assumption)
		terminal_paragraph(wording->out, wording->indent, "That share assumes %s.",
				   part->assumption);
}

/* Why the path goes no further. `lead` says what is therefore not named. */
static char *explain_stop(const struct topdown_tree *tree, const struct topdown_verdict *verdict,
			  const char *lead)
{
	switch (verdict->stop) {
	case TOPDOWN_NO_TOTAL:
		return xasprintf("There are no shares, since %s %s.", tree->at[0].name,
				 isnan(tree->at[0].value) ? "was not measured" : "counted as 0");
	case TOPDOWN_EMPTY:
		return xasprintf("%s: all counted as 0.", lead);
	case TOPDOWN_UNMEASURED:
		return xasprintf("%s: %.1f%% of the whole was not measured.", lead,
				 100 * verdict->unmeasured);
	case TOPDOWN_CLOSE:
		return xasprintf("%s: %s and %s are too close to tell apart.", lead,
				 verdict->pair[0]->name, verdict->pair[1]->name);
	default:
		return NULL;
	}
}

void topdown_explain(const struct topdown_tree *tree, const struct topdown_verdict *verdict,
		     const struct topdown_wording *wording)
{
	const struct topdown_part *cause = verdict->cause;
	const bool of_losses = verdict == &tree->loss && tree->useful;
	scoped(freep) char *no_cause =
		xasprintf("No %s%s%s can be called the largest", of_losses ? "loss" : "cause",
			  wording->kind, wording->where);
	scoped(freep) char *stop = explain_stop(
		tree, verdict, cause ? "None of its parts can be called the largest" : no_cause);

	if (cause) {
		terminal_paragraph(wording->out, wording->indent, "Largest%s%s: %s, at %.1f%%.",
				   of_losses ? " loss" : "", wording->where, cause->name,
				   100 * cause->fraction);
		describe(cause, wording);
	}
	if (stop)
		terminal_paragraph(wording->out, wording->indent, "%s", stop);
}

void topdown_explain_useful(const struct topdown_part *part, const struct topdown_wording *wording)
{
	terminal_paragraph(
		wording->out, wording->indent,
		"The %.1f%% in %s is useful work, which only fewer instructions can shorten.",
		100 * part->fraction, part->name);
}

/* Only the events of loads and stores have a data address. */
char *topdown_precise_options(const struct topdown_part *part)
{
	scoped(freep) char *event = part->precise ? text_shell_word(part->precise) : NULL;

	return event ? xasprintf("-e %s%s", event, text_glob("mem_*", event) ? " -d" : "") : NULL;
}
