/*
 * The marker calls of likwid and of PAPI's high-level interface, as regions. They are redirected
 * only under --regions, so the libraries never get to open counters there, and are untouched
 * everywhere else.
 */
#include "agent/redirect.h"
#include "agent/region_team.h"

#include <string.h>
#include <sys/param.h>
#ifdef __powerpc64__
#include <sys/platform/ppc.h>
#endif

enum {
	PAPI_OK = 0,
	PAPI_ENOEVNT = -7,
	PAPI_EMISC = -14,
};

static PER_THREAD bool papi_is_running;
static PER_THREAD const char *resetting; /* the name that likwid_reset() was given */

/* Gives false if the thread had not begun it. */
static bool end_marked(const char *name)
{
	KEEP_ERRNO;
	USE_REGIONS;
	struct region_thread *thread = region_thread();

	/* The program is not to blame if the agent had no room. */
	if (!thread)
		return true;

	struct region_node *node = region_find_open(thread, name);

	if (thread->skipped && !node) {
		region_end(name);
	} else if (node && !region_is_joined(thread, node)) {
		region_end_overlapping(thread, node);
	} else if (region_inherited) {
		region_inherited--;
	} else {
		agent_note(NOTE_REGION_UNBEGUN, 0, name);
		return false;
	}
	return true;
}

static void likwid_nothing(void)
{
}

static int likwid_register(const char *name __attribute__((unused)))
{
	return 0;
}

/* likwid knows a region by its name alone, so one is never inside itself. */
static int likwid_start(const char *name)
{
	KEEP_ERRNO;
	USE_REGIONS;
	struct region_thread *thread = region_thread();
	const struct region_node *node = thread && name ? region_find_open(thread, name) : NULL;

	if (node)
		region_adopt(thread, node);
	else
		region_calls.region_begin(name ?: "");
	return 0;
}

static int likwid_stop(const char *name)
{
	return end_marked(name ?: "") ? 0 : -EFAULT;
}

/* Visits the thread's node of each path that ends in the name. */
static void each_node(const struct region_thread *thread, const char *name,
		      void (*visit)(struct region_node *node, void *arg), void *arg)
{
	for (size_t i = 0; thread && name && i < REGION_BUCKETS; i++) {
		for (struct region_node *node = thread->buckets[i]; node; node = node->same_hash) {
			if (node->index >= REGION_FIRST && strcmp(node->name, name) == 0)
				visit(node, arg);
		}
	}
}

static void reset_node(struct region_node *node, void *arg __attribute__((unused)))
{
	struct region_record *record = node->record;

	/* What an interval has shown cannot be taken back, so there only the program forgets. */
	if (region_config.is_live) {
		node->reset_calls = record->calls - record->joins;
		node->reset_time = record->words[WORD_TIME] - record->joined_time;
	} else if (record->calls) {
		record->flags |= REGION_RESET | REGION_ABANDONED;
		record->calls = record->team_call = record->joins = record->joined_time =
			record->accounted_time = 0;
		memset(record->words, 0, region_config.words * sizeof(uint64_t));
	}
}

/* What an OpenMP worker did for the caller goes too. An idle one does not touch its record. */
static void reset_joins(struct region_node *node, void *arg)
{
	const struct region_record *record = node->record;

	if (record->joined_time && record->joined_time == record->words[WORD_TIME] &&
	    !(record->flags & REGION_JOINED))
		reset_node(node, arg);
}

static bool reset_worker(struct region_thread *thread)
{
	each_node(thread, resetting, reset_joins, NULL);
	return true;
}

static int likwid_reset(const char *name)
{
	KEEP_ERRNO;
	USE_REGIONS;
	const struct region_thread *thread = region_thread();

	if (thread && name && region_find_open(thread, name))
		return -EFAULT;
	each_node(thread, name, reset_node, NULL);
	resetting = name;
	region_count_others(reset_worker);
	return 0;
}

struct marker_sum {
	uint64_t calls, ticks;
};

static void add_node(struct region_node *node, void *arg)
{
	struct marker_sum *sum = arg;

	sum->calls += node->record->calls - node->record->joins - node->reset_calls;
	sum->ticks += node->record->words[WORD_TIME] - node->record->joined_time - node->reset_time;
}

static double ticks_per_second(void)
{
#ifdef __powerpc64__
	return (double)__ppc_get_timebase_freq();
#else
	return 1e9;
#endif
}

/* The program would take any events for those of a likwid group, so it is given none. */
static void likwid_get(const char *name, int *event_count, double *events __attribute__((unused)),
		       double *seconds, int *calls)
{
	KEEP_ERRNO;
	USE_REGIONS;
	struct marker_sum sum = {0};

	each_node(region_thread(), name, add_node, &sum);
	if (event_count)
		*event_count = 0;
	if (seconds)
		*seconds = (double)sum.ticks / ticks_per_second();
	if (calls)
		*calls = (int)MIN(sum.calls, INT_MAX);
}

static int papi_begin(const char *name)
{
	papi_is_running = true;
	region_calls.region_begin(name ?: "");
	return PAPI_OK;
}

static int papi_end(const char *name)
{
	return end_marked(name ?: "") ? PAPI_OK : PAPI_EMISC;
}

/* PAPI would add a reading to its own report, and gives the program none. */
static int papi_read(const char *name)
{
	KEEP_ERRNO;
	USE_REGIONS;
	const struct region_thread *thread = region_thread();

	return !thread || thread->skipped || region_find_open(thread, name ?: "") ? PAPI_OK
										  : PAPI_EMISC;
}

static int papi_stop(void)
{
	const bool was_running = papi_is_running;

	papi_is_running = false;
	return was_running ? PAPI_OK : PAPI_ENOEVNT;
}

/* A name that is too long stays too long. */
struct fortran_name {
	char text[REGION_NAME_MAX + 2];
};

/* Fortran pads a string with blanks, and passes its length after all the other arguments. */
static const char *from_fortran(struct fortran_name *name, const char *text, int length)
{
	size_t len = length > 0 ? strnlen(text, (size_t)length) : 0;

	while (len && text[len - 1] == ' ')
		len--;
	*(char *)mempcpy(name->text, text, MIN(len, sizeof(name->text) - 1)) = '\0';
	return name->text;
}

#define FORTRAN_LIKWID(call) \
	static void call##_fortran(const char *text, int length) \
	{ \
		struct fortran_name name; \
		call(from_fortran(&name, text, length)); \
	}
#define FORTRAN_PAPI(call) \
	static void call##_fortran(const char *text, int *result, int length) \
	{ \
		struct fortran_name name; \
		*result = call(from_fortran(&name, text, length)); \
	}

FORTRAN_LIKWID(likwid_start)
FORTRAN_LIKWID(likwid_stop)
FORTRAN_LIKWID(likwid_reset)
FORTRAN_PAPI(papi_begin)
FORTRAN_PAPI(papi_end)
FORTRAN_PAPI(papi_read)

static void likwid_get_fortran(const char *text, int *event_count, double *events, double *seconds,
			       int *calls, int length)
{
	struct fortran_name name;

	likwid_get(from_fortran(&name, text, length), event_count, events, seconds, calls);
}

static void papi_stop_fortran(int *result)
{
	*result = papi_stop();
}

static const struct redirection likwid_calls[] = {
	{"likwid_markerStartRegion", likwid_start},
	{"likwid_markerStopRegion", likwid_stop},
	{"likwid_markerRegisterRegion", likwid_register},
	{"likwid_markerWriteFile", likwid_register},
	{"likwid_markerResetRegion", likwid_reset},
	{"likwid_markerGetRegion", likwid_get},
	{"likwid_markerInit", likwid_nothing},
	{"likwid_markerThreadInit", likwid_nothing},
	{"likwid_markerNextGroup", likwid_nothing},
	{"likwid_markerClose", likwid_nothing},
	{"likwid_markerstartregion_", likwid_start_fortran},
	{"likwid_markerstopregion_", likwid_stop_fortran},
	{"likwid_markerregisterregion_", likwid_nothing},
	{"likwid_markerresetregion_", likwid_reset_fortran},
	{"likwid_markergetregion_", likwid_get_fortran},
	{"likwid_markerinit_", likwid_nothing},
	{"likwid_markerthreadinit_", likwid_nothing},
	{"likwid_markernextgroup_", likwid_nothing},
	{"likwid_markerclose_", likwid_nothing},
};

/* PAPI has each call under the names that four kinds of Fortran compiler give it. */
#define NAMED(name, call) \
	{ \
		name, call \
	}
#define PAPI_CALL(name, capitals, call) \
	NAMED("PAPI_hl_" name, call), NAMED("papif_hl_" name, call##_fortran), \
		NAMED("papif_hl_" name "_", call##_fortran), \
		NAMED("papif_hl_" name "__", call##_fortran), \
		NAMED("PAPIF_HL_" capitals, call##_fortran)

static const struct redirection papi_calls[] = {
	PAPI_CALL("region_begin", "REGION_BEGIN", papi_begin),
	PAPI_CALL("region_end", "REGION_END", papi_end),
	PAPI_CALL("read", "READ", papi_read),
	PAPI_CALL("stop", "STOP", papi_stop),
};

bool markers_is_library(const struct dl_phdr_info *module)
{
	return redirect_find(module, likwid_calls[0].name) ||
	       redirect_find(module, papi_calls[0].name);
}

void markers_attach(const struct dl_phdr_info *module)
{
	if (!agent.config.markers || !markers_is_library(module))
		return;
	redirect(module, likwid_calls, sizeof(likwid_calls) / sizeof(likwid_calls[0]));
	redirect(module, papi_calls, sizeof(papi_calls) / sizeof(papi_calls[0]));
}
