#include "format/foreign.h"

#include "base/text.h"

#include <fnmatch.h>

#define MAGIC(text) .magic = (text), .magic_size = sizeof(text) - 1

#define FROM_PERF \
	"and 'perf report' can read it, convert it with " \
	"'perf script report stackcollapse -i FILE >out.folded'"
#define FROM_PSTATS "read it with 'python3 -m pstats FILE'"
#define SAVE_COUNTS "save the counts with 'pmutool stat --save NAME' or 'perf stat -j'"
#define SAVE_AGAIN "save the profile with '-o NAME.pb.gz', which keeps the stacks"
#define FROM_SAVED "give the files that 'stat --save' wrote"

enum {
	HEAD_BYTES = 4096
};

/* Each is known by its first bytes, or by a shell pattern for the start of its text. */
static const struct foreign_format {
	const char *what, *advice;
	const char *pattern, *magic;
	size_t magic_size;
} formats[] = {
	{"a perf.data file", FROM_PERF, MAGIC("PERFILE2")},
	{"a perf.data file", FROM_PERF, MAGIC("2ELIFREP")},
	{"a Java Flight Recorder file",
	 "convert it with async-profiler's 'jfrconv -o collapsed FILE out.folded'", MAGIC("FLR\0")},
	{"a gperftools CPU profile", "convert it with 'pprof -proto PROGRAM FILE >out.pb.gz'",
	 MAGIC("\0\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0")},
	{"a gprof profile", "read it with 'gprof PROGRAM FILE'", MAGIC("gmon\1")},
	/* A dictionary of triples, which marshal may or may not have marked for reuse. */
	{"a Python cProfile file", FROM_PSTATS, MAGIC("\xfb\x29\x03")},
	{"a Python cProfile file", FROM_PSTATS, MAGIC("\xfb\xa9\x03")},
	{"a log of V8's profiler", "read it with 'node --prof-process FILE'", MAGIC("v8-version,")},
	{"a program", "profile it with 'pmutool record FILE'", MAGIC("\177ELF")},
	{"under zstd", "expand it with 'zstd -d FILE', or read heaptrack's with heaptrack_print",
	 MAGIC("\x28\xb5\x2f\xfd")},

	{"a pmutool report in JSON", SAVE_AGAIN, .pattern = "{*\"version\"*\"backend\"*"},
	{"a pmutool report on counts", FROM_SAVED, .pattern = "{*\"version\"*\"files\"*\"rows\"*"},
	{"a pmutool report on counts", FROM_SAVED, .pattern = "Counts    *"},
	{"a pmutool report in text", SAVE_AGAIN, .pattern = "*Event     *"},
	{"a flame graph", SAVE_AGAIN, .pattern = "*<svg *"},
	{"a speedscope file", "open it in speedscope", .pattern = "{*speedscope.app/file-format*"},
	{"a V8 CPU profile or heap profile", "open it in speedscope",
	 .pattern = "{*\"callFrame\"*"},
	{"a Callgrind profile", "read it with 'callgrind_annotate FILE'",
	 .pattern = "*\nevents: *"},
	{"a heaptrack file", "convert it with 'heaptrack_print --print-flamegraph out.folded FILE'",
	 .pattern = "v [0-9]*\n[xX] *"},
	{"the output of 'perf script'",
	 "give the perf.data itself, or convert it with FlameGraph's 'stackcollapse-perf.pl FILE "
	 ">out.folded'",
	 .pattern = "*[0-9].[0-9][0-9][0-9][0-9][0-9][0-9]: *"},
	{"the output of 'perf report'",
	 "give the perf.data itself, or run 'perf script report stackcollapse'",
	 .pattern = "#*\n# Event count *"},
	{"a table of counts", SAVE_COUNTS, .pattern = "*ounter stats for *"},
	{"counts as CSV", SAVE_COUNTS, .pattern = "*[0-9][,;]100.00[,;]*"},
};

/* A name that a shell or the program would read as something else stays out of the command. */
static const char *name_for_command(const char *path)
{
	static const char plain[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+,-./:@_";

	return *path == '-' || path[strspn(path, plain)] || text_after(path, "/dev/") ? "FILE"
										      : path;
}

struct error *foreign_hint(struct error *error, const struct bytes *bytes, const char *path)
{
	scoped(freep) char *head = xstrndup(bytes->at + strspn(bytes->at, " \t\r\n"), HEAD_BYTES);

	for (const struct foreign_format *format = formats; format < formats + ARRAY_LEN(formats);
	     format++) {
		if (format->pattern
			    ? fnmatch(format->pattern, head, 0)
			    : bytes->len < format->magic_size ||
				      memcmp(bytes->at, format->magic, format->magic_size) != 0)
			continue;

		const char *file = strstr(format->advice, "FILE") ?: strchr(format->advice, '\0');

		return error_hint(error, "if it is %s, as it seems, %.*s%s%s", format->what,
				  (int)(file - format->advice), format->advice,
				  *file ? name_for_command(path) : "",
				  text_after(file, "FILE") ?: "");
	}
	return error;
}
