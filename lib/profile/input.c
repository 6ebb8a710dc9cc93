#include "profile/input.h"

#include "base/text.h"
#include "profile/folded.h"
#include "profile/foreign.h"
#include "profile/gzip.h"
#include "profile/pprof.h"

#include <errno.h>

enum {
	HEAD_BYTES = 4096 /* of text, in which to look for its kind */
};

/* They may come after any amount of the command's own output. */
static bool holds_counts(const char *text)
{
	return strstr(text, "\"counter-value\"") || strstr(text, "\"metric-value\"");
}

static struct error *identify(struct input *input)
{
	const struct bytes *bytes = &input->bytes;
	/* pprof's first string is empty, so it always has a length of 0 somewhere. */
	const bool is_text = strlen(bytes->at) == bytes->len;

	input->text = text_after(bytes->at, "\xef\xbb\xbf") ?: bytes->at;

	const char *start = input->text + strspn(input->text, " \t\r\n");
	scoped(freep) char *head = xstrndup(is_text ? start : "", HEAD_BYTES);

	if (is_text && !*head)
		return error_hint(error_new(ERROR_INPUT, "it is empty"),
				  "check that the run which writes it has ended without an error");
	if (is_text && holds_counts(start)) {
		input->kind = INPUT_COUNTS;
		return NULL;
	}
	TRY(foreign_refuse(bytes, head, input->name));
	input->kind = is_text ? INPUT_FOLDED : INPUT_PPROF;
	return NULL;
}

struct error *input_read(FILE *in, const char *name, struct input *input)
{
	*input = (struct input){.name = name};

	struct error *error = gzip_read(in, PPROF_MAX_BYTES, &input->bytes) ?: identify(input);

	return error ? error_context(error, "cannot read %s", name) : NULL;
}

struct error *input_open(const char *path, struct input *input)
{
	scoped(fclosep) FILE *in = fopen(path, "rbe");

	return in ? input_read(in, path, input) : error_errno(errno, "cannot open %s", path);
}

void input_free(struct input *input)
{
	bytes_free(&input->bytes);
}

struct error *input_add_samples(const struct input *input, struct profile *profile)
{
	if (input->kind == INPUT_PPROF)
		return pprof_parse(input->bytes.at, input->bytes.len, input->name, profile);

	struct error *error = folded_parse(input->text, profile);

	return error ? error_context(error, "cannot read %s", input->name) : NULL;
}
