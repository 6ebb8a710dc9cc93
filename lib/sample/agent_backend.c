#include "sample/agent_backend.h"

#include "base/clock.h"
#include "base/text.h"
#include "launch/sections.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>
#include <unistd.h>

enum {
	USUAL_RECORD = 256, /* bytes, apart from the stack */
	SHORTEST_SLEEP_MS = 2,
	LONGEST_SLEEP_MS = 100, /* short threads must not use up the slots meanwhile */
};

/*
 * An old dynamic linker is nothing that the user chose or can see. Such a program is run without
 * the agent and named in a warning, unless a back end that may do better has yet to be tried.
 */
static bool runs_bare(const struct sampler *sampler)
{
	return sampler->obstacle == OBSTACLE_OLD_LINKER &&
	       (sampler->request->backend != BACKEND_AUTO || sampler->backend == &timer_backend);
}

static struct error *check_program(const struct sampler *sampler)
{
	/* A command that is not there gets its own message and status when it is run. */
	if (sampler->obstacle == OBSTACLE_NONE || sampler->obstacle == OBSTACLE_MISSING ||
	    runs_bare(sampler) || access(sampler->program, X_OK))
		return NULL;
	return error_hint(error_new(ERROR_UNSUPPORTED, "%s %s, so it cannot load the agent",
				    sampler->program, preload_explain(sampler->obstacle)),
			  "%s",
			  sampler->obstacle == OBSTACLE_PRIVILEGED
				  ? "run pmutool as the program's owner"
				  : "use --backend perf");
}

static struct error *find_handler(const char *name, char *path)
{
	if (!realpath(name, path) || access(path, R_OK))
		return error_hint(error_new(ERROR_INPUT, "cannot read the handler %s: %s", name,
					    strerror(errno)),
				  "give the path of a shared library");
	if (!sections_export(path, AGENT_HANDLER))
		return error_hint(error_new(ERROR_INPUT, "%s is not a library that exports %s()",
					    name, AGENT_HANDLER),
				  "include <pmutool.h>, define it, and build with -shared -fPIC");
	return NULL;
}

/* Each waking may take the CPU from the program, so we sleep until a ring may be half full. */
static uint64_t drain_interval(const struct agent_config *config, uint64_t rate)
{
	const uint64_t deepest = config->trigger == TRIGGER_EBB && config->stacks
					 ? AGENT_CHAIN * sizeof(uint64_t)
					 : config->stack_bytes;
	const uint64_t record =
		config->flat ? config->flat * sizeof(uint64_t) : USUAL_RECORD + deepest;
	/* The rest is for stacks that suddenly become deep. */
	const uint64_t room = config->ring_size / (config->outer_stacks ? 4 : 2);
	const uint64_t ms = room / record * 1000 / (rate ?: 1);

	return NS_PER_MS * (ms < SHORTEST_SLEEP_MS  ? SHORTEST_SLEEP_MS
			    : ms > LONGEST_SLEEP_MS ? LONGEST_SLEEP_MS
						    : ms);
}

struct error *agent_backend_prepare(struct sampler *sampler, struct agent_config *config,
				    uint64_t rate)
{
	const struct sampler_request *request = sampler->request;
	struct agent_backend *backend = sampler->state = xcalloc(1, sizeof(*backend));
	struct launcher *launcher = &backend->launcher;

	config->stacks = request->stacks;
	config->outer_stacks = config->stack_bytes && !request->only_copies;
	config->python = request->stacks && !request->no_python;
	if (request->handler)
		TRY(find_handler(request->handler, config->handler));
	TRY(check_program(sampler));
	TRY(launcher_open(launcher, config));
	sampler->environment = runs_bare(sampler) ? NULL : launcher->environment;
	backend->longest_sleep_ns = drain_interval(&launcher->rings.config, rate);
	sampler->drain_interval =
		request->stacks ? SHORTEST_SLEEP_MS * NS_PER_MS : backend->longest_sleep_ns;
	return NULL;
}

static struct agent_backend *state_of(const struct sampler *sampler)
{
	return sampler->state;
}

static struct rings *rings_of(const struct sampler *sampler)
{
	return &state_of(sampler)->launcher.rings;
}

struct error *agent_backend_attach(struct sampler *sampler, pid_t pid __attribute__((unused)))
{
	agent_samples_open(&state_of(sampler)->samples, rings_of(sampler), sampler->sink,
			   rings_of(sampler)->config.trigger == TRIGGER_EBB &&
				   !sampler->request->timeline);
	state_of(sampler)->samples.python = &sampler->python;
	state_of(sampler)->samples.sources = state_of(sampler)->sources;
	return NULL;
}

struct error *agent_backend_drain(struct sampler *sampler)
{
	struct agent_backend *backend = sampler->state;
	struct rings *rings = rings_of(sampler);

	if (!sampler->started)
		memcpy(backend->early, rings->header->accounts, sizeof(backend->early));
	TRY(rings_drain(rings));
	/* Deep stacks fill a ring sooner than was reckoned with. */
	if (sampler->request->stacks)
		sampler->drain_interval = backend_next_interval(
			sampler->drain_interval,
			(double)rings->fullest / (double)rings->config.ring_size,
			backend->longest_sleep_ns);
	/* A profile may start or end after this drain, and generated code may change. */
	if (rings->stopped || !sampler->started || sampler->request->switch_ns ||
	    collector_patience_ns(sampler->collector) != UINT64_MAX)
		agent_samples_flush(&state_of(sampler)->samples);
	return NULL;
}

void agent_backend_clear(struct sampler *sampler)
{
	struct agent_backend *backend = sampler->state;
	struct rings *rings = rings_of(sampler);

	memcpy(backend->early, rings->header->accounts, sizeof(backend->early));
	rings->losses = (struct rings_losses){0};
	for (unsigned int kind = 0; kind < NOTE_KINDS; kind++)
		backend->noted[kind] = launcher_note(&backend->launcher, kind).count;
}

void agent_backend_stop(struct sampler *sampler)
{
	rings_stop(rings_of(sampler));
}

static const char *explain_thread(const struct rings *rings, unsigned int kind, int errnum)
{
	if (kind == NOTE_NO_SLOT)
		return "too many threads and processes at once";
	if (kind == NOTE_LOW_MEMORY)
		return "the agent has had its share of memory; raise 'ulimit -v' or -d";
	if (kind == NOTE_LOW_MAPPINGS)
		return "the agent has had its share of mappings; raise vm.max_map_count";
	if (rings->config.trigger == TRIGGER_TIMER && errnum == EAGAIN)
		return "no timer could be made; raise 'ulimit -i'";
	if (errnum == EBUSY)
		return "another program held the PMU";
	if (rings->config.trigger == TRIGGER_EBB && errnum == EPERM)
		return "an event could not be opened or kept; raise 'ulimit -l'";
	return strerror(errnum);
}

static void report_note(const struct agent_backend *backend, unsigned int kind,
			struct profile *profile, struct coverage *coverage)
{
	const struct launcher *launcher = &backend->launcher;
	struct agent_note note = launcher_note(launcher, kind);

	note.count -= backend->noted[kind];

	const char *plural = text_plural(note.count);

	if (!note.count || kind == OBSTACLE_NONE)
		return;
	if (kind < OBSTACLE_COUNT) {
		scoped(freep) char *more =
			note.count > 1 ? xasprintf(" (and %u more like it)", note.count - 1) : NULL;

		profile_warn(profile, "not sampled, nor its children: %s %s%s", note.subject,
			     preload_explain(kind), more ?: "");
		coverage_suspect(coverage, "in %s%s", note.subject, more ? " and its like" : "");
	} else if (kind == NOTE_NO_HANDLER) {
		profile_warn(profile, "the handler was not called: %s", note.subject);
	} else if (kind == NOTE_REVIVED) {
		profile_warn(
			profile,
			"branches stopped coming %u time%s, and were restarted within %d ms of "
			"user time",
			note.count, plural, 2 * AGENT_WATCHDOG_MS);
	} else if (kind == NOTE_EVICTED) {
		profile_warn(
			profile,
			"another program took the PMU: up to %ju ms of user time were not sampled",
			(uintmax_t)note.count * AGENT_WATCHDOG_MS);
	} else if (kind == NOTE_NO_TURNS) {
		profile_warn(profile, "events could not always take turns in %u thread%s: %s",
			     note.count, plural,
			     note.errnum == ENOSYS
				     ? "the program has installed a seccomp filter"
				     : explain_thread(&launcher->rings, kind, note.errnum));
	} else if (kind == NOTE_LOG_FULL) {
		profile_warn(profile,
			     "%s loaded libraries faster than they were read, so some samples may "
			     "have no name or a wrong one",
			     note.subject);
	} else if (kind == NOTE_PYTHON_UNKNOWN) {
		backend_warn_of_python(profile, (uint16_t)note.errnum);
	} else if (kind == NOTE_STACK_SHORTENED) {
		profile_warn(
			profile,
			"%u stack%s had to be cut short while pmutool was behind; lower the rate "
			"or --stack-size",
			note.count, plural);
	} else {
		coverage_suspect(coverage, "in %u thread%s of %s", note.count, plural,
				 note.subject);
		profile_warn(profile,
			     "sampling could not start in %u thread%s, the first in %s: %s",
			     note.count, plural, note.subject,
			     explain_thread(&launcher->rings, kind, note.errnum));
	}
}

/* The program may have written anything there, so it is kept within what is possible. */
uint64_t agent_backend_ns(const struct sampler *sampler, enum agent_account account)
{
	const struct rings *rings = rings_of(sampler);
	const uint64_t ns = (uint64_t)rings->header->accounts[account] -
			    (uint64_t)state_of(sampler)->early[account];

	return (int64_t)ns < 0 ? 0 : MIN(ns, sampler->used.user_ns + sampler->used.system_ns);
}

static void report_accounts(const struct sampler *sampler, struct coverage *coverage)
{
	static const char *const causes[ACCOUNT_KINDS] = {
		[ACCOUNT_STARTING] = "while programs and threads were starting",
		[ACCOUNT_PAUSED] = "while paused",
		[ACCOUNT_ON_SIGNAL_STACK] = "in signal handlers on an alternate stack",
		[ACCOUNT_STALLED] = "while branches had stopped coming",
		[ACCOUNT_EVICTED] = "while another program had the PMU",
	};

	coverage->sampled_ns = agent_backend_ns(sampler, ACCOUNT_SAMPLED);
	/* Ending takes less time than starting. */
	coverage->exits_ns = agent_backend_ns(sampler, ACCOUNT_STARTING);
	for (enum agent_account account = ACCOUNT_STARTING; account < ACCOUNT_KINDS; account++)
		coverage_gap(coverage, agent_backend_ns(sampler, account), "%s", causes[account]);
}

void agent_backend_estimate(const struct sampler *sampler, struct coverage *coverage, double ns)
{
	const double most = (double)coverage->user_ns +
			    (coverage->user_only ? 0 : (double)coverage->system_ns) -
			    (double)agent_backend_ns(sampler, ACCOUNT_STARTING) -
			    (double)agent_backend_ns(sampler, ACCOUNT_ON_SIGNAL_STACK) -
			    (double)agent_backend_ns(sampler, ACCOUNT_PAUSED);

	if (MIN(ns, most) > (double)coverage->sampled_ns)
		coverage->sampled_ns = (uint64_t)MIN(ns, most);
}

static void report_absence(const struct sampler *sampler, struct profile *profile,
			   struct coverage *coverage)
{
	const char *name = sampler->request->argv[0];

	coverage_suspect(coverage, "in %s", name);
	if (runs_bare(sampler))
		profile_warn(profile, "not sampled, nor its children: %s %s; try --backend perf",
			     name, preload_explain(sampler->obstacle));
	else
		profile_warn(profile, "the agent never started in %s; try --backend perf", name);
}

void agent_backend_report(const struct sampler *sampler, struct profile *profile,
			  struct coverage *coverage)
{
	const struct rings *rings = rings_of(sampler);

	profile->info.lost = rings->losses.samples;
	if (rings->losses.samples)
		profile_warn(profile,
			     "%" PRIu64 " samples came faster than they were read; lower the rate",
			     rings->losses.samples);
	if (rings->losses.malformed)
		profile_warn(profile,
			     "the program overwrote the agent's memory, and %" PRIu64
			     " pieces of it were skipped",
			     rings->losses.malformed);
	if (!rings->processes_seen)
		report_absence(sampler, profile, coverage);
	for (unsigned int kind = 0; kind < NOTE_KINDS; kind++)
		report_note(state_of(sampler), kind, profile, coverage);
	report_accounts(sampler, coverage);
	if (rings->losses.malformed)
		coverage->sampled_ns = 0; /* only the samples themselves can be believed */

	scoped(strings_free) struct strings mistakes = launcher_region_warnings(
		&state_of(sampler)->launcher, &state_of(sampler)->samples.regions);

	vec_each(mistake, &mistakes)
		profile_warn(profile, "%s", *mistake);
	if (!sampler->cut_short)
		backend_warn_survivors(profile, rings_survivors(rings));
}

void agent_backend_close(void *state)
{
	struct agent_backend *backend = state;

	if (!backend)
		return;
	agent_samples_close(&backend->samples);
	launcher_close(&backend->launcher);
	free(backend);
}
