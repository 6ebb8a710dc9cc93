#include "sample/perf_peeks.h"

#include "base/memory_limit.h"
#include "sample/sentry.h"
#include "target/tasks.h"

#include <errno.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>

enum {
	MOST_PEEK_BYTES = 256 << 20,
	/* Samples of a thread that are this near, with the same stack, are of one interruption. */
	TOGETHER_NS = 100000,
	FEWEST_LATE = 50, /* that are worth a warning */
};

struct peeked_cpu {
	struct perf_ring rings[SENTRY_RINGS];
	size_t ring_count;
	struct sentry *sentry; /* or NULL */
};

/* The latest interpreter that a process was found to have. */
struct identified {
	uint32_t pid;
	const struct module *module;
	uint64_t bias;
	struct python_runtime runtime; /* not `known` if it cannot be read */
};

struct peek_counts {
	uint64_t python, late; /* samples */
	int errnum;            /* with which some Python's memory was refused */
	bool unknown;
	uint16_t unknown_minor;
};

struct perf_peeks {
	struct sink sink; /* first */
	struct sink_source source;
	struct sampler *sampler;
	struct {
		VEC(struct peeked_cpu);
	} cpus;                 /* in the order of their rings */
	struct indexes indexes; /* by CPU number: the place in `cpus` plus one, or 0 */
	struct sentry_orders orders;
	bool started;
	bool is_short; /* the sample in hand was copied in haste */

	struct identified identified[SENTRY_RUNTIMES];
	struct peek_counts counts;

	/* For a sample that no sentry has seen. */
	struct peeker *peeker;
	struct python_decoder *decoder;
	struct peek peek;
	struct python_stack python;
};

static struct perf_peeks *peeks_of(struct sink_source *source)
{
	return (struct perf_peeks *)((char *)source - offsetof(struct perf_peeks, source));
}

static void deepen(struct sink_source *source)
{
	struct perf_peeks *peeks = peeks_of(source);

	if (peeks->is_short)
		((struct perf_state *)peeks->sampler->state)->haste.cut++;
	else
		__atomic_store_n(&peeks->orders.deep, true, __ATOMIC_RELEASE);
}

static struct python_runtime identify(struct perf_peeks *peeks, uint32_t pid,
				      const struct module *module, uint64_t bias)
{
	struct python_runtime runtime = {0};
	const int errnum = peeker_identify(peeks->peeker, pid, module, bias, &runtime);

	if (errnum == EPERM || errnum == ENOSYS)
		peeks->counts.errnum = errnum;
	if (!errnum && !runtime.known) {
		peeks->counts.unknown = true;
		peeks->counts.unknown_minor = runtime.minor;
	}
	runtime.known &= !errnum;
	return runtime;
}

static const struct python_stack *count_python(struct perf_peeks *peeks,
					       struct python_stack *python, bool exact)
{
	python->late = !exact;
	peeks->counts.python++;
	peeks->counts.late += !exact;
	return python;
}

/* Whether the thread is blocked where the sample left it. */
static bool still_waits(const struct sink_sample *sample)
{
	uint64_t sp = 0, pc = 0;

	return sample->leaving && sample->stack &&
	       task_read_blocked((pid_t)sample->tid, &sp, &pc) &&
	       sp == sample->stack->regs[UNWIND_NATIVE->sp] &&
	       pc == sample->stack->regs[UNWIND_NATIVE->pc];
}

static const struct python_stack *read_python(struct sink_source *source,
					      const struct sink_sample *sample,
					      const struct module *interpreter, uint64_t bias)
{
	struct perf_peeks *peeks = peeks_of(source);
	struct identified *known = &peeks->identified[sample->pid % SENTRY_RUNTIMES];

	peeks->peeker = peeks->peeker ?: peeker_new();
	peeks->decoder = peeks->decoder ?: xcalloc(1, sizeof(*peeks->decoder));
	if (known->pid != sample->pid || known->module != interpreter || known->bias != bias)
		*known = (struct identified){sample->pid, interpreter, bias,
					     identify(peeks, sample->pid, interpreter, bias)};
	if (!known->runtime.known)
		return NULL;
	/* A waker may be an outsider, for whose sake the target is not to be slowed. */
	if (!sample->wakee) {
		__atomic_store_n(&peeks->orders.runtimes[sample->pid % SENTRY_RUNTIMES],
				 &known->runtime, __ATOMIC_RELEASE);
		__atomic_store_n(&peeks->orders.latest, &known->runtime, __ATOMIC_RELEASE);
	}
	peeks->peek.pid = sample->pid;
	peeks->peek.tid = sample->tid;
	peeks->peek.sp = sample->stack ? sample->stack->regs[UNWIND_NATIVE->sp] : 0;
	peeker_read(peeks->peeker, &known->runtime, SIZE_MAX, &peeks->peek);
	if (!python_decode(peeks->decoder, &peeks->sampler->python, peeks->peek.python.at,
			   peeks->peek.python.len, &peeks->python) ||
	    !peeks->python.len)
		return NULL;
	return count_python(peeks, &peeks->python,
			    still_waits(sample) && peek_agrees(&peeks->peek, sample->stack));
}

static struct sentry_peek *find_peek(const struct perf_peeks *peeks,
				     const struct sink_sample *sample)
{
	const size_t index = sample->has_cpu && sample->cpu < peeks->indexes.len
				     ? peeks->indexes.at[sample->cpu]
				     : 0;
	struct sentry *sentry = index ? peeks->cpus.at[index - 1].sentry : NULL;
	struct sentry_peek *peek =
		sentry && sample->stack
			? sentry_find(sentry, &peeks->sampler->python, sample->time_ns)
			: NULL;

	return peek && peek->peek.tid == sample->tid ? peek : NULL;
}

static bool is_exact(const struct sentry_peek *found, const struct sink_sample *sample)
{
	return found->prompt && found->time_ns - sample->time_ns < TOGETHER_NS &&
	       found->peek.sp == sample->stack->regs[UNWIND_NATIVE->sp] &&
	       peek_agrees(&found->peek, sample->stack);
}

static void take_sample(struct sink *sink, const struct sink_sample *bare)
{
	struct perf_peeks *peeks = (struct perf_peeks *)sink;
	struct sentry_peek *found = peeks->started ? find_peek(peeks, bare) : NULL;
	const bool exact = found && is_exact(found, bare);
	struct sink_sample sample = *bare;
	struct sink_stack whole;

	((struct perf_state *)peeks->sampler->state)->haste.switches +=
		bare->leaving && bare->has_cpu;
	peeks->is_short = bare->leaving && bare->stack && bare->stack->size == HASTY_WAITER_BYTES;
	sample.source = &peeks->source;
	/* Native frames that were read late might never have been on one stack. */
	if (exact && peeks->source.deepen &&
	    found->peek.stack.len * sizeof(uint64_t) > bare->stack->size) {
		whole = *bare->stack;
		whole.bytes = found->peek.stack.at;
		whole.size = found->peek.stack.len * sizeof(uint64_t);
		sample.stack = &whole;
	}
	/* A thread that is still blocked can be read as well now. */
	if (found && found->python.len && (exact || !still_waits(bare)))
		sample.python = count_python(peeks, &found->python, exact);
	peeks->sampler->sink->add(peeks->sampler->sink, &sample);
}

static void take_change(struct sink *sink, const struct sink_change *change)
{
	struct sink *next = ((struct perf_peeks *)sink)->sampler->sink;

	next->change(next, change);
}

struct perf_peeks *perf_peeks_new(struct sampler *sampler)
{
	const struct sampler_request *request = sampler->request;
	struct perf_peeks *peeks = xcalloc(1, sizeof(*peeks));

	peeks->sink = (struct sink){.change = take_change, .add = take_sample};
	peeks->source.read_python = request->no_python ? NULL : read_python;
	peeks->source.deepen = request->only_copies || request->frame_pointers ? NULL : deepen;
	peeks->sampler = sampler;
	peeks->orders.full_copy = peeks->source.deepen ? request->stack_bytes : SIZE_MAX;
	peeks->orders.alarm = -1;
	return peeks;
}

void perf_peeks_free(struct perf_peeks *peeks)
{
	if (!peeks)
		return;
	vec_each(cpu, &peeks->cpus)
		sentry_stop(cpu->sentry);
	vec_free(&peeks->cpus);
	indexes_free(&peeks->indexes);
	closep(&peeks->orders.alarm);
	peeker_free(peeks->peeker);
	free(peeks->decoder);
	peek_free(&peeks->peek);
	vec_free(&peeks->python);
	free(peeks);
}

struct sink *perf_peeks_sink(struct perf_peeks *peeks)
{
	return &peeks->sink;
}

void perf_peeks_add_ring(struct perf_peeks *peeks, const struct perf_ring *ring)
{
	while (peeks->indexes.len <= ring->cpu)
		vec_push(&peeks->indexes, 0);
	if (!peeks->indexes.at[ring->cpu]) {
		vec_push(&peeks->cpus, {0});
		peeks->indexes.at[ring->cpu] = peeks->cpus.len;
	}

	struct peeked_cpu *cpu = &peeks->cpus.at[peeks->indexes.at[ring->cpu] - 1];

	cpu->rings[cpu->ring_count++] = *ring;
}

/*
 * Whether the group's samples may wake a sentry. On a whole CPU the sentry is sampled too, so an
 * event that its own switches or calls cause would wake it without end. So would a sample of the
 * waking itself.
 */
static bool may_wake(const struct sampler *sampler, const struct opened_group *group)
{
	if (sampler->target->scope != SCOPE_CPUS)
		return group->role != ROLE_SHORT_SWITCHES &&
		       group->ring < perf_first_ring(sampler->state, RING_WAKES);
	return group->planned && (group->planned->pmu->kind == PMU_CORE ||
				  backend_is_clock(&group->planned->at->event));
}

/* An event that wakes a sentry would wake us too, so we wait for the sentry's alarm instead. */
void perf_peeks_listen(const struct perf_peeks *peeks, const struct perf_group *group, size_t ring)
{
	const struct perf_state *state = peeks->sampler->state;
	const struct sentry *sentry = peeks->cpus.at[ring % peeks->cpus.len].sentry;

	if (!sentry || (state->haste.on && ring >= perf_first_ring(state, RING_WAKES)))
		return;
	vec_each(fd, group)
		sentry_listen(sentry, *fd);
	state->polls.at[ring].fd = peeks->orders.alarm;
}

static void start_sentries(struct perf_peeks *peeks)
{
	struct perf_state *state = peeks->sampler->state;
	const uint64_t share = memory_limit() / COLLECTOR_SHARE;

	peeks->started = true;
	peeks->orders.decoder = state->decoder;
	peeks->orders.most_bytes = MIN(share, MOST_PEEK_BYTES);
	peeks->orders.alarm = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	vec_each(cpu, &peeks->cpus) {
		if (peeks->orders.alarm >= 0 && cpuset_has(&state->sampled, (int)cpu->rings->cpu))
			cpu->sentry = sentry_start(&peeks->orders, cpu->rings, cpu->ring_count);
	}
	vec_each(group, &state->groups) {
		if (may_wake(peeks->sampler, group))
			perf_peeks_listen(peeks, &group->fds, group->ring);
	}
	vec_each(batch, &state->wakes) {
		vec_each(group, &batch->wakers)
			perf_peeks_listen(peeks, group,
					  perf_first_ring(state, RING_WAKES) +
						  (size_t)(group - batch->wakers.at));
	}
}

void perf_peeks_step(struct perf_peeks *peeks)
{
	((struct perf_state *)peeks->sampler->state)->haste.has_python = peeks->orders.latest;
	if (!peeks->started && (peeks->orders.deep || peeks->orders.latest))
		start_sentries(peeks);
	if (peeks->orders.alarm >= 0)
		eventfd_read(peeks->orders.alarm, &(eventfd_t){0});
}

void perf_peeks_report(const struct perf_peeks *peeks, struct profile *profile)
{
	const struct peek_counts *counts = &peeks->counts;
	const char *advice = !backend_needs_perf(peeks->sampler)
				     ? "; --backend timer reads it from inside"
			     : geteuid() ? "; run as root"
					 : "";

	if (counts->unknown)
		backend_warn_of_python(profile, counts->unknown_minor);
	if (counts->errnum)
		profile_warn(
			profile,
			"Python shows only native frames, since its memory could not be read: %s%s",
			strerror(counts->errnum), advice);
	if (counts->late >= FEWEST_LATE && counts->late > counts->python / 20)
		profile_warn(
			profile,
			"%.0f%% of Python's stacks were read after the thread had run on, and are "
			"under " PROFILE_INEXACT "%s",
			100 * (double)counts->late / (double)counts->python, advice);
}

void perf_peeks_clear(struct perf_peeks *peeks)
{
	peeks->counts.python = peeks->counts.late = 0;
}
