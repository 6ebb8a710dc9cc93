/* Any file given to `report`, down to folded stacks and counts, alone and compared with itself. */
#include "tests/support/fuzz.h"

#include "format/folded.h"
#include "format/input.h"
#include "profile/shown.h"
#include "render/saved.h"

static void show_counts(const struct input *input, FILE *out)
{
	scoped(saved_free) struct saved saved = {0};

	for (int i = 0; i < 3; i++) {
		/* The last lacks the first line, so that the sides differ. */
		const char *text = i < 2 ? input->text : __builtin_strchr(input->text, '\n') ?: "";

		if (error_discard(
			    saved_read(&saved, i < 2 ? SAVED_AFTER : SAVED_BEFORE, "in", text)))
			return;
		if (i == 2)
			saved_settle(&saved);
		saved_print_text(&saved, out);
		saved_print_json(&saved, out);
	}
}

static void show_profile(const struct input *input, FILE *out)
{
	scoped(profile_freep) struct profile *profile = NULL;
	scoped(query_freep) struct query *query = NULL;
	const struct profile_style style = {0};
	size_t runs = 0;

	do {
		if (runs++)
			profile_next_run(profile);
		if (error_discard(
			    input_add_samples(input, &(struct perf_data_request){0}, &profile)))
			return;
	} while (runs < 3 && !profile->negatives);
	shown_settle(profile, runs - 1);
	if (error_discard(
		    query_new(profile, &(struct query_request){.runs_before = runs - 1}, &query)))
		return;
	error_free(profile_print_text(query, &style, out));
	profile_print_json(query, &style, out);
	folded_write(query, &style, out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size)
		return 0;

	scoped(fclosep) FILE *in = mem_check(fmemopen((void *)data, size, "r"));
	scoped(fclosep) FILE *out = mem_check(fopen("/dev/null", "w"));
	scoped(input_free) struct input input = {0};

	if (!error_discard(input_read(in, "input", &input)))
		(input.kind == INPUT_COUNTS ? show_counts : show_profile)(&input, out);
	return 0;
}
