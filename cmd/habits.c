#include "cmd/habits.h"

#include "base/text.h"
#include "base/vec.h"

#define SAMPLERS "record top ebb-run"
#define VIEWS "report top"

/* Both lists have spaces between their words, which are shell patterns. The first row wins. */
static const struct habit {
	const char *commands, *words, *hint;
} habits[] = {
	/* perf's other commands */
	{"", "annotate",
	 "use 'pmutool report --annotate FUNCTION' for its instructions, or --source FUNCTION for "
	 "its lines"},
	{"", "diff", "use 'pmutool report --diff BEFORE AFTER'"},
	{"", "script",
	 "a profile holds sums, not single samples; 'pmutool report --format folded' prints its "
	 "stacks, and -o NAME.svg draws a flame graph"},
	{"", "mem",
	 "'pmutool record -d' names the data that an event touches; only perf gives each load's "
	 "latency"},
	{"", "c2c",
	 "only perf finds false sharing; 'pmutool record -d' names the data that an event touches"},
	{"", "lock",
	 "'pmutool record --wall' shows what threads wait for, and who ends each wait; only perf "
	 "analyses the kernel's own locks"},
	{"", "sched",
	 "'pmutool record --wall' times each wait, and the wait for a CPU; only perf lists single "
	 "switches"},
	{"", "timechart", "'pmutool record --timeline' shows threads and phases over time"},
	{"", "trace ftrace kmem kwork",
	 "only perf traces; pmutool counts tracepoints, as in 'pmutool stat -e syscalls:*'"},
	{"", "probe",
	 "only perf adds probes; 'pmutool stat --function NAME' counts a function's calls without"},
	{"", "inject",
	 "no such step is needed: 'pmutool record' and 'pmutool report' read a JIT's map or "
	 "jitdump themselves"},
	{"", "archive buildid-cache buildid-list",
	 "a profile holds its own names and lines; 'pmutool report --symfs DIR' finds other files"},
	{"", "evlist", "'pmutool report' names a profile's events in its header"},
	{"", "data", "'pmutool report FILE --format FORMAT' converts a profile or a perf.data"},
	{"", "daemon", "'pmutool record --switch-output TIME' records for as long as you like"},
	{"", "version", "use 'pmutool --version'"},
	{"", "bench check config iostat kallsyms kvm test", "only perf has that command"},

	/* Targets and events */
	{"ebb-run", "-[aCGipt] --all-cpus --cpu --cgroup --no-inherit --pid --tid --per-thread",
	 "ebb-run only starts a command; 'pmutool record -p PID' attaches, and record has the "
	 "other targets too"},
	{"top ebb-run", "--off-cpu", "write --wall"},
	{"ebb-run",
	 "-[BNPTkz] --no-buildid* --period --timestamp --clockid --sample-cpu -q --quiet",
	 "only 'pmutool record' takes that"},
	{SAMPLERS, "-u --uid", "name the user's processes, as in -p \"$(pgrep -u USER)\""},
	{SAMPLERS, "--all-cgroups --namespaces",
	 "a profile has no cgroups or namespaces; -G NAME samples one cgroup"},
	{SAMPLERS " stat", "--pfm-events", "-e takes libpfm4's names too"},
	{SAMPLERS, "--all-kernel", "give the event the modifier k, as in -e cycles:k"},
	{SAMPLERS, "--filter --setup-filter",
	 "only perf filters samples as they are taken; an event takes :u or :k, and 'pmutool "
	 "report' takes --focus, --ignore, --comm and --pid"},
	{SAMPLERS, "--group", "put the events in braces, as in -e '{cycles,instructions}'"},

	/* Sampling */
	{SAMPLERS, "-m --mmap-pages --mmap-flush",
	 "leave it out, since pmutool sizes its own buffers; if samples are lost, lower -F"},
	{SAMPLERS,
	 "-r --realtime --threads --aio --affinity --no-buffering --num-thread-synthesize "
	 "--proc-map-timeout",
	 "leave it out: it tunes how perf itself reads, and pmutool has no such setting"},
	{SAMPLERS, "--synth --tail-synthesize --buildid-all --buildid-mmap --kcore --no-bpf-event",
	 "leave it out: pmutool finds the code that ran, and saves its names in the profile"},
	{SAMPLERS, "--sample-identifier --running-time --timestamp-boundary",
	 "leave it out: a profile always has each event's own samples, its coverage and its time"},
	{SAMPLERS, "-v --verbose",
	 "a report's header names the back end and why it was chosen; 'pmutool stat -v' shows how "
	 "an event is opened"},
	{SAMPLERS, "--strict-freq",
	 "leave it out; a report's header gives the rate that was reached"},
	{SAMPLERS, "--branch-any", "write -b"},
	{SAMPLERS, "--branch-filter -j=any* -j=ind_* -j=call* -j=cond* -j=[uk] -j=[uk],*",
	 "only perf filters branches, and -j is --json here; -b records POWER's branch history"},
	{SAMPLERS, "--call-graph=lbr*", "only perf reads Intel's LBR; -g needs no special build"},
	{SAMPLERS, "--user-callchains --kernel-callchains",
	 "-g records both parts of a stack, and --all-user leaves the kernel out altogether"},
	{SAMPLERS, "--switch-events", "--wall times each wait between two context switches"},
	{"record", "-W --weight --phys-data --data-page-size --code-page-size --transaction",
	 "only perf records that; -d names the data that each sample touched"},
	{"record", "-I --intr-regs --user-regs -R --raw-samples",
	 "only perf saves a sample's registers or raw data; a profile holds stacks and their sums"},
	{"record", "-S --snapshot --aux-sample",
	 "only perf reads hardware traces, such as Intel PT, CoreSight and Arm SPE"},
	{"record", "-n --no-samples", "'pmutool stat' counts without sampling"},
	{"record", "--stat", "'pmutool stat --per-thread' gives each thread's counts"},
	{"record", "--control",
	 "-D and --timeout choose a stretch of the run, and a program can call pmutool_pause()"},
	{"record", "--overwrite --max-size --switch-max-files --switch-output-event",
	 "a profile's size is bounded however long the run; --switch-output TIME saves it in "
	 "parts"},
	{"record", "--timestamp-filename",
	 "-o takes %p for the process, and --switch-output TIME puts the time in each name"},
	{"record", "--compression-level -[1-9]", "a profile is always compressed, at one level"},
	{"record", "--dry-run", "'pmutool conflicts -e EVENTS' checks events without a run"},
	{"record", "--exclude-perf --clang-path --clang-opt", "only perf has that; leave it out"},
	{"record", "--debuginfod", "set DEBUGINFOD_URLS for 'pmutool report'"},

	/* Which samples are shown, and how */
	{"report", "-c --comms", "write --comm NAME, once for each name"},
	{"report", "-S --symbols --symbol-filter -p --parent -x --exclude-other",
	 "--focus REGEX keeps the stacks that have such a function anywhere in them"},
	{"top", "--comms --symbols --dsos --filter",
	 "in the view, / searches and f focuses on a row; -p chooses processes"},
	{"report", "-d --dsos", "--sort module,function gives each function with its module"},
	{"report", "-C --cpu --socket-filter", "--sort cpu,function gives each CPU's functions"},
	{VIEWS, "--ignore-callees --max-stack",
	 "--tree callers or --tree callees shows whole stacks"},
	{"report", "-g --call-graph -G --inverted --show-ref-call-graph",
	 "--tree callers or --tree callees shows the call graph, and --sort function,module the "
	 "table alone"},
	{VIEWS, "--children --no-children",
	 "rows go by Self, and Total includes what they call; --tree callees goes by Total"},
	{"top", "--percent-limit -f --count-filter", "--top N shows the largest N rows"},
	{VIEWS, "-n --show-nr-samples --show-total-period",
	 "--json gives each row's samples and their weight"},
	{VIEWS, "-t --field-separator -F --fields -w --column-widths --pretty",
	 "--sort chooses what a row is, and scripts should read --json"},
	{VIEWS, "-H --hierarchy", "--sort takes several keys, as in comm,module,function"},
	{VIEWS, "--percentage --percent-type",
	 "shares are of the samples that pass the filters, and the header says how many did"},
	{VIEWS, "--group --group-sort-idx --skip-empty",
	 "a profile's events are always shown together; 'pmutool report -e NAME' ranks rows by "
	 "one"},
	{"report", "--header --header-only -I --show-info --stats -v --verbose",
	 "the text report opens with a header, and --json has all that is known of the run"},
	{"report", "--tasks -T --threads", "use --sort process or --sort thread"},
	{"report", "--mmaps --show-cpu-utilization --showcpuutilization -U --hide-unresolved",
	 "--sort module shows the share of the kernel, and of each program and library"},
	{"report", "-D --dump-raw-trace --raw-trace --disable-order",
	 "only perf prints raw records; --format folded prints every stack"},
	{"report", "--itrace", "only perf decodes hardware traces, such as Intel PT"},
	{VIEWS, "-b --branch-stack --branch-history --stitch-lbr --total-cycles",
	 "only perf reads Intel's LBR; a profile from 'record -b' on POWER shows its branches "
	 "unasked"},
	{"report", "--mem-mode", "--sort data shows the data that 'record -d' named"},
	{"report", "--ns --time-quantum --samples", "--timeline shows a profile over time"},
	{VIEWS, "--gtk", "--tui browses in the terminal, and -o NAME.svg draws a flame graph"},
	{"report", "--stdio-color", "a terminal gets colours unless NO_COLOR is set"},
	{VIEWS, "--demangle --no-demangle --demangle-kernel",
	 "leave it out: names are always demangled"},
	{VIEWS " record", "-k --vmlinux --kallsyms --ignore-vmlinux -m --modules",
	 "the kernel is named from /proc/kallsyms; for another kernel's perf.data, give 'pmutool "
	 "report --symfs' a folder that holds its kallsyms"},
	{VIEWS, "--prefix --prefix-strip --full-source-path --addr2line",
	 "--symfs DIR says where a program's files are, and --sort line gives files and lines"},
	{VIEWS, "--sym-annotate --asm-raw --disassembler-style",
	 "--annotate FUNCTION shows its instructions"},
	{VIEWS, "--switch-on --switch-off --show-on-off-events",
	 "'pmutool report --time FROM,TO' keeps a stretch of a timeline"},

	/* Keys of --sort */
	{"*", "--sort=srcfile", "the key line gives files and lines"},
	{"*", "--sort=overhead* --sort=sample --sort=period",
	 "leave that key out, since rows always go by their share"},
	{"*", "--sort=cgroup*", "a profile has no cgroups; 'pmutool record -G NAME' samples one"},
	{"*", "--sort=parent", "--tree callers shows who calls each function"},
	{"*", "--sort=time", "--timeline shows a profile over time"},
	{"*", "--sort=mem --sort=*_daddr", "the key data gives what 'record -d' named"},
	{"record", "--sort=*",
	 "-s is --sort here; 'pmutool stat --per-thread' gives each thread's counts, as perf's -s "
	 "does"},

	/* top */
	{"top", "-d=[0-9]*", "-d is --data here; -I MS sets the time between updates"},
	{"top", "-z --zero", "give --window the length of -I, and each update stands alone"},
	{"top", "-K --hide_kernel_symbols", "--all-user leaves the kernel out"},
	{"top", "-U --hide_user_symbols", "sample the kernel alone, as in -e cycles:k"},
	{"top", "--dump-symtab --overwrite --force --raw-trace",
	 "only perf has that; leave it out"},

	/* stat */
	{"stat", "*=record", "--save FILE keeps the counts"},
	{"stat", "*=report --input", "'pmutool report FILE' shows the counts that --save kept"},
	{"stat", "-T --transaction", "use -M transaction, on an Intel processor with TSX"},
	{"stat", "--smi-cost", "use -a -M smi, on an Intel processor"},
	{"stat", "--per-cache", "the nearest are --per-cluster, --per-die and --per-socket"},
	{"stat", "--percore-show-thread", "use --per-core, or -A for each hardware thread"},
	{"stat", "--cputype", "name the kind of core in the event, as in -e cpu_core/cycles/"},
	{"stat", "--hybrid-merge",
	 "each kind of core has its own row; --metric sum=cycles adds them"},
	{"stat", "--metric-no-group --metric-no-merge --metric-no-threshold",
	 "leave it out: the planner groups and shares the events, and adds none for a threshold"},
	{"stat", "-b --bpf-prog --bpf-counters --bpf-attr-map --iostat --record-tpebs",
	 "only perf does that"},

	/* likwid-perfctr */
	{"stat", "-g=[A-Z]* -g=*.txt",
	 "-g takes no name here: give a group of metrics to -M, events to -e, and a file of them "
	 "as -e @FILE"},
	{"stat", "-m --marker", "--regions counts the regions that likwid's markers name"},
	{"stat", "-c", "-C LIST counts on those CPUs"},
	{"stat", "-O", "-x , prints CSV"},

	/* list */
	{"list", "--raw-dump", "--names prints bare names, and with --metrics those of metrics"},
	{"list", "-d --desc --no-desc", "--names leaves the descriptions out, and -v adds more"},
	{"list", "--unit --cputype pmu", "give a PMU's name, as in 'pmutool list cpu_core'"},
	{"list", "hwcache", "'pmutool list hardware' has the cache events"},
	{"list", "--deprecated --debug", "leave it out: every event is shown, and -v says more"},
	{"list", "-o --output", "redirect the output, as in 'pmutool list >FILE'"},
	{"list", "sdt", "only perf reads SDT markers"},
};

static bool any_starts_with(const char *patterns, const char *start)
{
	scoped(freep) char *copy = xstrdup(patterns);

	for (char *rest = copy; rest;) {
		const char *pattern = strsep(&rest, " ");

		if (text_after(pattern, start) && !strchr(pattern, '='))
			return true;
	}
	return false;
}

static const char *find(const char *command, const char *word,
			bool (*fits)(const char *, const char *))
{
	for (const struct habit *habit = habits; habit < habits + ARRAY_LEN(habits); habit++) {
		if (text_glob_any(habit->commands, command) && fits(habit->words, word))
			return habit->hint;
	}
	return NULL;
}

const char *habit_hint(const char *command, const char *word)
{
	return find(command, word, text_glob_any);
}

const char *habit_hint_abbreviated(const char *command, const char *start)
{
	/* Anything shorter is as likely to be a slip of the fingers. */
	return strlen(start) >= strlen("--dump") ? find(command, start, any_starts_with) : NULL;
}

const char *habit_synonym(const char *option, const char *value)
{
	static const struct {
		const char *option, *theirs, *ours;
	} synonyms[] = {
		{"--sort", "symbol", "function"}, {"--sort", "sym", "function"},
		{"--sort", "dso", "module"},      {"--sort", "srcline", "line"},
		{"--sort", "pid", "thread"}, /* perf's rows by "pid" are threads */
	};

	for (size_t i = 0; i < ARRAY_LEN(synonyms); i++) {
		if (text_equal(option, synonyms[i].option) && text_equal(value, synonyms[i].theirs))
			return synonyms[i].ours;
	}
	return value;
}
