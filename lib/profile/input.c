#include "profile/input.h"

#include "base/encoding.h"
#include "base/text.h"
#include "profile/folded.h"
#include "profile/foreign.h"
#include "profile/gzip.h"
#include "profile/pprof.h"
#include "profile/users.h"

#include <errno.h>

/* They may come after any amount of the command's own output. */
static bool holds_counts(const char *text)
{
	return strchr(text, '{') &&
	       (strstr(text, "\"counter-value\"") || strstr(text, "\"metric-value\""));
}

static struct error *identify(struct input *input)
{
	TRY(encoding_to_utf8(&input->bytes, NULL));

	const char *text = input->text = input->bytes.at;

	/* pprof's first string is empty, so it always has a length of 0 somewhere. */
	if (strlen(text) < input->bytes.len) {
		input->kind = INPUT_PPROF;
		return NULL;
	}

	scoped(error_freep) struct error *not_folded = folded_check(text);

	/* A line of counts that was cut short may end in a number too, but not in a line end. */
	if ((not_folded || !strchr("\r\n", text[input->bytes.len - 1])) && holds_counts(text)) {
		input->kind = INPUT_COUNTS;
		return NULL;
	}
	input->kind = INPUT_FOLDED;
	/* Its lines are "NAME NUMBER" as well, and only its comments tell it from folded stacks. */
	if (!not_folded && text_after(text, "# HELP ") && strstr(text, "\n# TYPE "))
		return error_hint(error_new(ERROR_UNSUPPORTED, "it is metrics for Prometheus"),
				  "save counts with 'pmutool stat --save NAME'");
	return take(not_folded);
}

struct error *input_read(FILE *in, const char *name, struct input *input)
{
	*input = (struct input){.name = name, .author = users_author(fileno(in))};

	struct error *error = gzip_read(in, PPROF_MAX_BYTES, &input->bytes) ?: identify(input);

	return error ? foreign_hint(error_context(error, "cannot read %s", name), &input->bytes,
				    name)
		     : NULL;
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
	profile->from_file = true;
	profile->author = input->author;
	if (input->kind == INPUT_PPROF) {
		struct error *error =
			pprof_parse(input->bytes.at, input->bytes.len, input->name, profile);

		return error ? foreign_hint(error, &input->bytes, input->name) : NULL;
	}

	struct error *error = folded_parse(input->text, profile);

	return error ? error_context(error, "cannot read %s", input->name) : NULL;
}
