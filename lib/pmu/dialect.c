#include "pmu/dialect.h"

#include "base/text.h"
#include "pmu/event.h"

#define DIFFERS "PAPI gives it another meaning on each processor; the nearest is "

enum {
	HINTED_EVENTS_MAX = 16
};

static const struct {
	const char *theirs, *ours;
} equals[] = {
	{"PAPI_TOT_CYC", "cycles"},
	{"PAPI_TOT_INS", "instructions"},
	{"PAPI_REF_CYC", "ref-cycles"},
	/* likwid's, for Intel's fixed counters and for AMD */
	{"CPU_CLK_UNHALTED_CORE", "cycles"},
	{"INSTR_RETIRED_ANY", "instructions"},
	{"CPU_CLK_UNHALTED_REF", "ref-cycles"},
	{"CPU_CLOCKS_UNHALTED", "cycles"},
	{"RETIRED_INSTRUCTIONS", "instructions"},
};

/*
 * The names are shell patterns, with spaces between them, and the first row wins. Case counts, so
 * that "clock" is still a slip for cpu-clock.
 */
static const struct {
	const char *names, *hint;
} hints[] = {
	{"PAPI_BR_MSP", DIFFERS "-e branch-misses"},
	{"PAPI_BR_*", DIFFERS "-e branches,branch-misses"},
	{"PAPI_L1_IC?", DIFFERS "-e L1-icache-loads,L1-icache-load-misses"},
	{"PAPI_L1_* PAPI_LD_INS PAPI_SR_INS PAPI_LST_INS",
	 DIFFERS "-e L1-dcache-loads,L1-dcache-load-misses,L1-dcache-stores"},
	{"PAPI_L2_*", DIFFERS "among those of 'pmutool list --search L2'"},
	{"PAPI_L3_*", DIFFERS "-e LLC-loads,LLC-load-misses"},
	{"PAPI_TLB_*", DIFFERS "-e dTLB-load-misses,iTLB-load-misses"},
	{"PAPI_??_OPS PAPI_FP_INS PAPI_VEC_* PAPI_FMA_INS", DIFFERS "-M gflops"},
	{"PAPI_RES_STL PAPI_STL_* PAPI_FUL_* PAPI_MEM_?CY", DIFFERS "--topdown"},
	{"PAPI_TOT_CYC PAPI_TOT_INS PAPI_REF_CYC", "that is an event: give it to -e"},
	{"PAPI_*",
	 "pmutool takes PAPI_TOT_CYC, PAPI_TOT_INS and PAPI_REF_CYC; for any other preset, "
	 "give -e the native events that 'papi_avail -e NAME' shows"},

	{"ACTUAL_CPU_CLOCK MAX_CPU_CLOCK", "likwid reads those from msr/aperf/ and msr/mperf/"},
	{"FLOPS_DP FLOPS_SP FLOPS_AVX FLOPS_VSX MEM_DP MEM_SP MEM",
	 "the nearest to likwid's group is -M roofline, which adds up single and double precision"},
	{"L2 L3 L2CACHE L3CACHE CACHES ICACHE DATA", "the nearest to likwid's group is -M cache"},
	{"TLB_DATA TLB_INSTR", "the nearest to likwid's group is -M tlb"},
	{"TMA CYCLE_STALLS CYCLE_ACTIVITY", "the nearest to likwid's group is --topdown"},
	{"CLOCK",
	 "for likwid's group, 'pmutool stat' gives the GHz unasked, and -M energy the watts"},
	{"*.txt", "give a file of events as -e @FILE, and each formula as --metric NAME=EXPR"},
};

const char *dialect_hint(const char *name)
{
	for (size_t i = 0; i < ARRAY_LEN(hints); i++) {
		if (text_glob_any(hints[i].names, name))
			return hints[i].hint;
	}
	return NULL;
}

/*
 * Passes over likwid's counter, if that is what follows the colon at *rest. The planner picks a
 * core's counter itself. Any other also says which unit is counted, so it cannot just be dropped.
 */
static struct error *skip_counter(const char **rest)
{
	scoped(freep) char *counter = xstrndup(*rest + 1, strcspn(*rest + 1, ":"));

	if (text_glob_any("PWR[0-9]", counter))
		return error_hint(error_new(ERROR_INPUT, "%s is a counter of likwid's", counter),
				  "use -M energy, or an event such as power/energy-pkg/");
	if (text_glob_any("TMA[0-9]", counter))
		return error_hint(error_new(ERROR_INPUT, "%s is a counter of likwid's", counter),
				  "use --topdown");
	if (text_glob_any("?BOX[0-9F]* ??BOX[0-9]* MDEV[0-9]* DFC[0-9] [CU]PMC[0-9]", counter))
		return error_hint(
			error_new(ERROR_INPUT,
				  "%.40s is likwid's name for a counter outside the cores",
				  counter),
			"name the PMU instead, as in uncore_imc_0/cas_count_read/; 'pmutool list' "
			"shows them");
	if (!text_glob_any("PMC[0-9] PMC[0-9][0-9] FIXC[0-9]", counter))
		return NULL;
	*rest += 1 + strlen(counter);
	if (**rest && event_modifiers_parse(*rest + 1, &(struct event_modifiers){0}))
		return error_hint(
			error_new(ERROR_INPUT, "likwid's options, such as '%.40s', are not taken",
				  *rest + 1),
			"write them as terms, as in NAME/edge=1,cmask=2,inv=1/; the kernel "
			"is counted unless you add :u");
	return NULL;
}

struct error *dialect_translate(const char *head, char **ours)
{
	const char *const end = strchrnul(head, ':');
	scoped(freep) char *name = xstrndup(head, (size_t)(end - head));
	const char *equal = NULL, *rest = end;

	if (*rest)
		TRY(skip_counter(&rest));
	for (size_t i = 0; i < ARRAY_LEN(equals); i++)
		equal = text_equal_fold(name, equals[i].theirs) ? equals[i].ours : equal;
	if (equal || rest != end)
		*ours = xasprintf("%s%s", equal ?: name, rest);
	return NULL;
}

struct error *dialect_check_file(const char *path, const char *text)
{
	const char *start = text_after(text, "EVENTSET\n") ? text : strstr(text, "\nEVENTSET\n");

	if (!start)
		return NULL;

	scoped(freep) char *copy = xstrdup(start + strlen("EVENTSET\n"));
	scoped(strings_free) struct strings events = {0};
	const char *counter = NULL, *event = NULL;
	char *state = NULL;

	/* Up to the next section, the words are pairs of a counter and an event. */
	while ((counter = strtok_r(state ? NULL : copy, " \t\n", &state)) &&
	       !text_glob_any("METRICS LONG", counter) &&
	       (event = strtok_r(NULL, " \t\n", &state))) {
		if (events.len == HINTED_EVENTS_MAX) {
			strings_add(&events, "...");
			break;
		}
		strings_add(&events, "%.80s:%.40s", event, counter);
	}

	scoped(freep) char *list = strings_join(&events, ",");

	return error_hint(
		error_new(ERROR_INPUT, "%s is a group of likwid's, not a list of events", path),
		"give its events as -e %s and each formula as --metric NAME=EXPR",
		*list ? list : "EVENTS");
}
