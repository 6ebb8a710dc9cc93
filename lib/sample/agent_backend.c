#include "sample/agent_backend.h"

#include "base/clock.h"
#include "base/text.h"
#include "sample/symbols.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#define LIBRARY "libpmutool-agent.so"

enum {
	USUAL_RECORD = 256, /* bytes, apart from a copy of the stack */
	SHORTEST_SLEEP_MS = 2,
	LONGEST_SLEEP_MS = 100, /* short threads must not use up the slots meanwhile */
};

struct agent_state {
	struct rings rings;
	int library_fd; /* or -1 */
	char *library, *setting;
	void *environment;
};

static struct error *check_program(const struct sampler *sampler)
{
	/* A command that is not there gets its own message and status when it is run. */
	if (sampler->obstacle == OBSTACLE_NONE || sampler->obstacle == OBSTACLE_MISSING ||
	    access(sampler->program, X_OK))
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
	if (symbols_find(path, AGENT_HANDLER) != SYMBOL_EXPORTED)
		return error_hint(error_new(ERROR_INPUT, "%s is not a library that exports %s()",
					    name, AGENT_HANDLER),
				  "include <pmutool.h>, define it, and build with -shared -fPIC");
	return NULL;
}

/* Our descriptor as other processes can name it. /proc may number us differently from getpid(). */
static char *descriptor_path(int fd)
{
	scoped(freep) char *own = realpath("/proc/self", NULL);

	return xasprintf("%s/fd/%d", own ?: "/proc/self", fd);
}

static struct error *find_library(struct agent_state *state)
{
	scoped(freep) char *binary = realpath("/proc/self/exe", NULL);

	if (!binary)
		return backend_refuse("the agent cannot be found without /proc/self/exe",
				      "mount /proc");

	const char *folder = dirname(binary);
	scoped(freep) char *beside = xasprintf("%s/" LIBRARY, folder);
	scoped(freep) char *installed = xasprintf("%s/" PMUTOOL_AGENT_DIR "/" LIBRARY, folder);

	state->library = realpath(beside, NULL) ?: realpath(installed, NULL);
	if (!state->library || access(state->library, R_OK))
		return error_hint(error_new(ERROR_UNSUPPORTED, "cannot read the agent at %s or %s",
					    beside, installed),
				  "build or install pmutool again");
	/* LD_PRELOAD has no way to quote these. */
	if (strpbrk(state->library, " :$")) {
		state->library_fd = open(state->library, O_RDONLY | O_CLOEXEC);
		if (state->library_fd < 0)
			return error_errno(errno, "cannot open %s", state->library);
		free(state->library);
		state->library = descriptor_path(state->library_fd);
	}
	return NULL;
}

/* Each waking may take the CPU from the program, so we sleep until a ring may be half full. */
static uint64_t drain_interval(const struct agent_config *config, uint64_t rate)
{
	const uint64_t record =
		config->flat ? sizeof(uint64_t) : USUAL_RECORD + config->stack_bytes;
	const uint64_t ms = config->ring_size / 2 / record * 1000 / (rate ?: 1);

	return NS_PER_MS * (ms < SHORTEST_SLEEP_MS  ? SHORTEST_SLEEP_MS
			    : ms > LONGEST_SLEEP_MS ? LONGEST_SLEEP_MS
						    : ms);
}

struct error *agent_backend_prepare(struct sampler *sampler, struct agent_config *config,
				    uint64_t rate)
{
	const struct sampler_request *request = sampler->request;
	struct agent_state *state = sampler->state = xcalloc(1, sizeof(*state));
	struct stat memory;

	state->library_fd = -1;
	config->stacks = request->stacks;
	config->counters = (uint8_t)sampler->events.len;
	if (request->handler)
		TRY(find_handler(request->handler, config->handler));
	TRY(check_program(sampler));
	TRY(find_library(state));
	TRY(rings_open(&state->rings, config));
	if (fstat(state->rings.fd, &memory))
		return error_errno(errno, "cannot examine the agent's shared memory");

	scoped(freep) char *path = descriptor_path(state->rings.fd);

	state->setting = xasprintf(AGENT_VARIABLE "=%s:%ju", path, (uintmax_t)memory.st_ino);
	state->environment = xcalloc(1, preload_size(environ, state->library));
	sampler->environment =
		preload_add(environ, state->library, state->setting, state->environment);
	sampler->drain_interval = drain_interval(&state->rings.config, rate);
	return NULL;
}

static struct rings *rings_of(const struct sampler *sampler)
{
	return &((struct agent_state *)sampler->state)->rings;
}

const struct rings *agent_backend_rings(const struct sampler *sampler)
{
	return rings_of(sampler);
}

struct error *agent_backend_attach(struct sampler *sampler, pid_t pid __attribute__((unused)))
{
	rings_of(sampler)->collector = sampler->collector;
	return NULL;
}

struct error *agent_backend_drain(struct sampler *sampler)
{
	return rings_drain(rings_of(sampler));
}

void agent_backend_stop(struct sampler *sampler)
{
	rings_stop(rings_of(sampler));
}

static const char *explain_trigger(const struct rings *rings, int errnum)
{
	if (rings->config.trigger == TRIGGER_TIMER && errnum == EAGAIN)
		return "no timer could be made; raise 'ulimit -i'";
	if (errnum == EBUSY)
		return "another program held the PMU";
	if (rings->config.trigger == TRIGGER_EBB && errnum == EPERM)
		return "an event could not be opened or kept; raise 'ulimit -l'";
	return strerror(errnum);
}

static void report_note(const struct rings *rings, unsigned int kind, struct profile *profile)
{
	struct agent_note note = rings->header->notes[kind];
	const char *plural = text_plural(note.count);

	note.subject[sizeof(note.subject) - 1] = '\0';
	if (!note.count || kind == OBSTACLE_NONE)
		return;
	if (kind < OBSTACLE_COUNT) {
		scoped(freep) char *more =
			note.count > 1 ? xasprintf(" (and %u more like it)", note.count - 1) : NULL;

		profile_warn(profile, "not sampled, nor its children: %s %s%s", note.subject,
			     preload_explain(kind), more ?: "");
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
	} else if (kind == NOTE_LOG_FULL) {
		profile_warn(profile,
			     "%s loaded libraries faster than they were read, so some samples may "
			     "have no name or a wrong one",
			     note.subject);
	} else {
		profile_warn(profile,
			     "sampling could not start in %u thread%s, the first in %s: %s",
			     note.count, plural, note.subject,
			     kind == NOTE_NO_SLOT ? "too many threads and processes at once"
						  : explain_trigger(rings, note.errnum));
	}
}

void agent_backend_report(const struct sampler *sampler, struct profile *profile)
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
		profile_warn(profile, "the agent never started in %s; try --backend perf",
			     sampler->request->argv[0]);
	for (unsigned int kind = 0; kind < NOTE_KINDS; kind++)
		report_note(rings, kind, profile);
	backend_warn_survivors(profile, rings_survivors(rings));
}

void agent_backend_close(void *arg)
{
	struct agent_state *state = arg;

	rings_close(&state->rings);
	closep(&state->library_fd);
	free(state->library);
	free(state->setting);
	free(state->environment);
	free(state);
}
