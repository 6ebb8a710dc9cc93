/* Usage: compile-tables FOLDER >INDEX. It runs on the machine that builds, in a cross build too. */
#include "base/text.h"
#include "pmu/vendor_json.h"

static void warn(const char *place, const char *name, const char *problem)
{
	scoped(freep) char *text =
		xasprintf("%s: %s%s%s", place, name ?: "", name ? ": " : "", problem);
	scoped(freep) char *safe = text_safe(text);

	fprintf(stderr, "%s\n", safe);
}

int main(int argc, char **argv)
{
	scoped(bytes_free) struct bytes bytes = {0};
	struct vendor_index index = {0};
	scoped(error_freep) struct error *error =
		argc != 2 ? error_new(ERROR_INPUT, "give one folder")
			  : vendor_compile_all(argv[1], &bytes)
				    ?: vendor_index_open(argv[1], bytes.at, bytes.len, &index);

	if (error) {
		warn("TABLES", error->hint ? error->message : NULL, error->hint ?: error->message);
		return 1;
	}
	for (size_t i = 0; i < index.counts[VENDOR_PROBLEM]; i++) {
		struct vendor_note note;

		vendor_index_get(&index, VENDOR_PROBLEM, i, &note);
		warn("warning", NULL, note.text);
	}
	for (size_t i = 0; i < index.counts[VENDOR_EVENT]; i++) {
		struct vendor_event event;

		vendor_index_get(&index, VENDOR_EVENT, i, &event);
		if (event.problem)
			warn(event.file, event.name, event.problem);
	}
	if (fwrite(bytes.at, 1, bytes.len, stdout) == bytes.len && fclose(stdout) == 0)
		return 0;
	perror("cannot write the index");
	return 1;
}
