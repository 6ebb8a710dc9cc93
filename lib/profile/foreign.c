#include "profile/foreign.h"

#include "base/text.h"

#include <fnmatch.h>

#define MAGIC(text) .magic = (text), .magic_size = sizeof(text) - 1

#define FROM_PERF \
	"convert it with 'perf script report stackcollapse -i FILE >out.folded', or read it with " \
	"'perf report'"
#define FROM_PPROF "convert it with 'pprof -proto PROGRAM FILE >out.pb.gz'"
#define FROM_FLAMEGRAPH(script) "convert it with FlameGraph's '" script " FILE >out.folded'"
#define FROM_PSTATS "read it with 'python3 -m pstats FILE'"
#define FROM_UTF16 "convert it with 'iconv -f UTF-16 -t UTF-8 FILE >out.txt'"
#define FROM_SAVED "give the files that 'stat --save' wrote"
#define SAVE_AGAIN "it lacks the stacks, so save the profile with '-o NAME.pb.gz'"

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
	{"a gperftools CPU profile", FROM_PPROF, MAGIC("\0\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0")},
	{"a gprof profile", "read it with 'gprof PROGRAM FILE'", MAGIC("gmon\1")},
	{"a Go execution trace", "convert it with 'go tool trace -pprof=sched FILE >out.pb.gz'",
	 MAGIC("go 1.")},
	{"an LLVM instrumentation profile", "read it with 'llvm-profdata show FILE'",
	 MAGIC("\x81rforpl\xff")},
	/* A dictionary of triples, which marshal may or may not have marked for reuse. */
	{"a Python cProfile file", FROM_PSTATS, MAGIC("\xfb\x29\x03")},
	{"a Python cProfile file", FROM_PSTATS, MAGIC("\xfb\xa9\x03")},
	{"a log of V8's profiler", "read it with 'node --prof-process FILE'", MAGIC("v8-version,")},
	{"a program", "profile it with 'pmutool record FILE'", MAGIC("\177ELF")},
	{"under zstd",
	 "expand it with 'zstd -d FILE', or if it is heaptrack's read it with heaptrack_print",
	 MAGIC("\x28\xb5\x2f\xfd")},
	{"under xz", "expand it with 'xz -dk FILE'", MAGIC("\3757zXZ\0")},
	{"under bzip2", "expand it with 'bzip2 -dk FILE'", MAGIC("BZh9")},
	{"a zip archive", "unpack it with 'unzip FILE'", MAGIC("PK\3\4")},
	{"UTF-16 text", FROM_UTF16, MAGIC("\xff\xfe")},
	{"UTF-16 text", FROM_UTF16, MAGIC("\xfe\xff")},

	{"a pmutool report in JSON", SAVE_AGAIN, .pattern = "{*\"version\"*\"backend\"*"},
	{"a pmutool report on counts", FROM_SAVED, .pattern = "{*\"version\"*\"files\"*\"rows\"*"},
	{"a pmutool report on counts", FROM_SAVED, .pattern = "Counts    *"},
	{"a pmutool report in text", SAVE_AGAIN, .pattern = "*Event     *"},
	{"a speedscope file", "open it in speedscope, or have its profiler write folded stacks",
	 .pattern = "{*speedscope.app/file-format*"},
	{"a V8 heap profile", "open it in speedscope or Chrome's DevTools",
	 .pattern = "{*\"callFrame\"*\"selfSize\"*"},
	{"a DHAT heap profile", "open it in Valgrind's dh_view.html",
	 .pattern = "{*\"dhatFileVersion\"*"},
	{"a V8 CPU profile",
	 "open it in speedscope or Chrome's DevTools, or profile node with "
	 "'pmutool record -g node --perf-basic-prof'",
	 .pattern = "{*\"callFrame\"*"},
	{"a Chrome trace", FROM_FLAMEGRAPH("stackcollapse-chrome-tracing.py"),
	 .pattern = "[{[]*\"ph\"*:*"},
	{"a Firefox Profiler or samply file", "open it with 'samply load FILE'",
	 .pattern = "{*\"meta\"*\"categories\"*"},
	{"JSON, but not the counts of 'stat -j'", "save counts with 'pmutool stat --save NAME'",
	 .pattern = "{*\"*\":*"},
	{"a flame graph or another picture", SAVE_AGAIN, .pattern = "<*<svg*"},
	{"a flame graph or another picture", SAVE_AGAIN, .pattern = "<svg*"},
	{"a Callgrind or Cachegrind profile", "read it with 'callgrind_annotate FILE'",
	 .pattern = "*\nevents: *"},
	{"a Massif heap profile", "read it with 'ms_print FILE'",
	 .pattern = "desc: *\ntime_unit: *"},
	{"a heaptrack file", "convert it with 'heaptrack_print --print-flamegraph out.folded FILE'",
	 .pattern = "v [0-9]*\n[xX] *"},
	{"a heap profile in pprof's old text form", FROM_PPROF, .pattern = "heap profile: *"},
	{"a jemalloc heap profile", "convert it with 'jeprof --collapsed PROGRAM FILE >out.folded'",
	 .pattern = "heap_v2/*"},
	{"the output of 'perf script'", FROM_FLAMEGRAPH("stackcollapse-perf.pl"),
	 .pattern = "* [0-9]*[0-9].[0-9][0-9][0-9][0-9][0-9][0-9]: *"},
	{"the output of 'perf report'",
	 "convert its perf.data with 'perf script report "
	 "stackcollapse >out.folded'",
	 .pattern = "#*\n# Samples: *\n# Event count *"},
	{"metrics for Prometheus", "save counts with 'pmutool stat --save NAME'",
	 .pattern = "# HELP *\n# TYPE *"},
	{"the output of bpftrace", FROM_FLAMEGRAPH("stackcollapse-bpftrace.pl"),
	 .pattern = "Attaching *@*"},
	{"a table of counts", "save counts with 'pmutool stat --save NAME' or 'perf stat -j'",
	 .pattern = "*[Cc]ounter stats for *"},
	{"counts as CSV", "save them with 'pmutool stat --save NAME' or 'perf stat -j'",
	 .pattern = "*[0-9][,;]100.00[,;]*"},
};

/* A name that a shell or the program would read as something else stays out of the command. */
static const char *name_for_command(const char *path)
{
	static const char plain[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+,-./:@_";

	return *path == '-' || path[strspn(path, plain)] || text_after(path, "/dev/") ? "FILE"
										      : path;
}

struct error *foreign_refuse(const struct bytes *bytes, const char *head, const char *path)
{
	for (const struct foreign_format *format = formats; format < formats + ARRAY_LEN(formats);
	     format++) {
		if (format->pattern
			    ? fnmatch(format->pattern, head, 0)
			    : bytes->len < format->magic_size ||
				      memcmp(bytes->at, format->magic, format->magic_size) != 0)
			continue;

		struct error *error = error_new(ERROR_UNSUPPORTED, "it is %s", format->what);
		const char *file = strstr(format->advice, "FILE");

		return file ? error_hint(error, "%.*s%s%s", (int)(file - format->advice),
					 format->advice, name_for_command(path),
					 file + strlen("FILE"))
			    : error_hint(error, "%s", format->advice);
	}
	return NULL;
}
