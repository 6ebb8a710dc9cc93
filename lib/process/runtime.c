#include "process/runtime.h"

#include "base/text.h"
#include "symbol/procfs.h"

#include <fnmatch.h>

static const struct runtime runtimes[] = {
	{"Java",
	 {"libjvm.so"},
	 {"*-XX:+DumpPerfMapAtExit*", "*-agentpath:*perf*"},
	 "start it with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, or run 'jcmd PID "
	 "Compiler.perfmap' before the recording ends",
	 "run 'jcmd PID Compiler.perfmap' before the recording ends",
	 "*-XX:+PreserveFramePointer*",
	 "start it with -XX:+PreserveFramePointer"},
	{"node",
	 {"node", "nodejs", "libnode.so*"},
	 {"*--perf[-_]basic[-_]prof*", "*--perf[-_]prof", "*--perf[-_]prof[!_-]*"},
	 .for_names = "start it with --perf-basic-prof"},
	{"Deno",
	 {"deno"},
	 {"*--perf[-_]basic[-_]prof*", "*--perf[-_]prof", "*--perf[-_]prof[!_-]*"},
	 .for_names = "start it with --v8-flags=--perf-basic-prof"},
	{".NET",
	 {"libcoreclr.so", "libclrjit.so"},
	 {"DOTNET_PerfMapEnabled=[1-3]", "COMPlus_PerfMapEnabled=[1-3]"},
	 .for_names = "set DOTNET_PerfMapEnabled=1"},
	{"Mono",
	 {"mono", "mono-sgen", "libmonosgen-*"},
	 {"*--jitmap*", "*--jitdump*"},
	 .for_names = "start it with --jitmap"},
	{"Julia",
	 {"libjulia*"},
	 {"ENABLE_JITPROFILING=[1-9]*"},
	 .for_names = "set ENABLE_JITPROFILING=1"},
	{"Erlang", {"beam.smp"}, {"*[+-]JPperf*"}, .for_names = "start it with +JPperf true"},
	{"LuaJIT", {"luajit*", "libluajit*"}, .for_names = "build it with -DLUAJIT_USE_PERFTOOLS"},
	{"PostgreSQL",
	 {"llvmjit.so"},
	 {"*jit[-_]profiling[-_]support=*"},
	 .for_names = "set jit_profiling_support = on"},
	{"Ruby",
	 {"ruby", "ruby[0-9]*", "libruby*"},
	 {"*--yjit-perf*"},
	 .for_names = "start it with --yjit-perf"},
	{"Wasmtime",
	 {"wasmtime"},
	 {"*perfmap", "*jitdump"},
	 .for_names = "start it with --profile=perfmap"},
	{"QEMU", {"qemu-*"}, {"*-perfmap", "*-jitdump"}, .for_names = "start it with -perfmap"},
};

static bool matches(const char *const *patterns, size_t most, const char *text)
{
	for (size_t i = 0; i < most && patterns[i]; i++) {
		if (!fnmatch(patterns[i], text, 0))
			return true;
	}
	return false;
}

const struct runtime *runtime_of_file(const char *path)
{
	for (const struct runtime *each = runtimes; each < runtimes + ARRAY_LEN(runtimes); each++) {
		if (matches(each->files, ARRAY_LEN(each->files), basename(path)))
			return each;
	}
	return NULL;
}

static bool has_word(struct bytes words, const char *const *patterns, size_t most)
{
	for (size_t at = 0; at < words.len; at += strlen(words.at + at) + 1) {
		if (matches(patterns, most, words.at + at))
			return true;
	}
	return false;
}

void runtime_read_flags(struct runtime_use *use, uint32_t pid, const char *command)
{
	/* Java also takes options from files, which are not looked into. */
	static const char *const unseen[] = {"@*", "*-XX:Flags=*", "*-XX:VMOptionsFile=*",
					     "JDK_JAVA_OPTIONS=*@*"};
	const struct runtime *runtime = use->runtime;

	if (!runtime)
		return;

	scoped(bytes_free) struct bytes words = procfs_bytes(pid, "cmdline");
	scoped(bytes_free) struct bytes variables = procfs_bytes(pid, "environ");
	const bool seen = words.len && variables.at;

	if (!words.len && command) {
		bytes_free(&words);
		words = (struct bytes){xstrdup(command), strlen(command)};
	}

	const struct bytes both[] = {words, variables};
	bool may_have_frame_flag = !seen || !runtime->frame_flag;

	for (size_t i = 0; i < ARRAY_LEN(both); i++) {
		use->has_name_flag |=
			has_word(both[i], runtime->name_flags, ARRAY_LEN(runtime->name_flags));
		may_have_frame_flag |= has_word(both[i], &runtime->frame_flag, 1) ||
				       has_word(both[i], unseen, ARRAY_LEN(unseen));
	}
	use->lacks_frame_flag = !may_have_frame_flag;
}
