#include "perf/probe.h"

#include "base/clock.h"
#include "base/sysroot.h"
#include "pmu/topology.h"

#include <errno.h>
#include <sched.h>

/* Several of the kernel's rotations, for a group that waits behind other people's. */
enum {
	PATIENCE_MS = 40
};

static struct error *choose_cpu(struct probe *probe, const struct cpuset *cpus)
{
	scoped(domains_free) struct domains domains = {0};
	struct topology topology;

	TRY(topology_read(&topology));
	TRY(domains_read(probe->pmu, &topology, &domains));
	vec_each(domain, &domains) {
		const struct cpuset wanted = cpuset_and(&domain->cpus, cpus ?: &domain->cpus);

		if (domain->owner >= 0 && !cpuset_empty(&wanted)) {
			probe->site = (struct perf_site){.pid = -1, .cpu = domain->owner};
			return NULL;
		}
	}
	return error_hint(
		error_new(ERROR_UNSUPPORTED, "%s has no online CPU to ask on", probe->pmu->name),
		"'pmutool cpumask' shows each PMU's CPUs");
}

/*
 * On a hybrid machine, a task's events run only while it is on their kind of core. The trials name
 * one CPU, since an older Arm kernel has no other way to tell which kind a generic event is for.
 */
static bool move_to_its_cpu(struct probe *probe)
{
	struct cpuset one = {0};

	if (!probe->pmu->has_cpus)
		return true;
	probe->own.cpu = cpuset_next(&probe->pmu->cpus, 0);
	if (sched_getaffinity(0, sizeof(probe->affinity), (cpu_set_t *)&probe->affinity))
		return false;

	const struct cpuset both = cpuset_and(&probe->affinity, &probe->pmu->cpus);
	const int here = sched_getcpu();

	if (cpuset_empty(&both))
		return false;
	probe->own.cpu = cpuset_has(&both, here) ? here : cpuset_next(&both, 0);
	cpuset_add(&one, probe->own.cpu);
	probe->moved = sched_setaffinity(0, sizeof(one), (const cpu_set_t *)&one) == 0;
	return probe->moved;
}

void probe_begin(struct probe *probe, const struct pmu *pmu, bool per_task,
		 const struct cpuset *cpus)
{
	*probe = (struct probe){.pmu = pmu, .own = {.pid = 0, .cpu = -1}};
	if (pmu->kind != PMU_UNCORE)
		probe->on_its_cpu = move_to_its_cpu(probe);
	probe->site = probe->own;
	if (!per_task)
		probe->failure = choose_cpu(probe, cpus);
}

void probe_end(struct probe *probe)
{
	perf_group_close(&probe->anchor);
	if (probe->moved)
		sched_setaffinity(0, sizeof(probe->affinity), (cpu_set_t *)&probe->affinity);
	error_free(probe->refusal);
	error_free(probe->failure);
	*probe = (struct probe){0};
}

/* Opening on a CPU whose cluster has just gone offline would oops some drivers. */
static struct error *check_owner(const struct probe *probe)
{
	struct cpuset owners;

	TRY(sysroot_read_cpus(&owners, PMU_FOLDER "/%s/cpumask", probe->pmu->name));
	if (cpuset_has(&owners, probe->site.cpu))
		return NULL;
	return error_hint(error_new(ERROR_SYSTEM, "CPU %d gave up %s while it was being probed",
				    probe->site.cpu, probe->pmu->name),
			  "try again once CPUs have stopped going offline");
}

static union event_attr attr_for(const struct probe *probe, const struct event *event)
{
	union event_attr full =
		event_attr(event, probe->site.cpu < 0 ? sched_getcpu() : probe->site.cpu);
	struct perf_event_attr *attr = &full.attr;

	if (probe->user_only && !attr->exclude_user && !event->modifiers.kernel)
		attr->exclude_kernel = attr->exclude_hv = true;
	attr->pinned = attr->exclusive = false;
	attr->read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
	return full;
}

/* Whether a denial can be met by asking for less. */
static bool step_down(struct probe *probe, int errnum, const struct event *event)
{
	if (probe->site.pid < 0 && probe->pmu->kind != PMU_UNCORE &&
	    (errnum == EACCES || errnum == EPERM) && !event->modifiers.kernel) {
		probe->site = probe->own;
		return true;
	}
	if (probe->user_only || !perf_wants_user_only(errnum, event, probe->site))
		return false;
	probe->user_only = true;
	return true;
}

static void note_refusal(struct probe *probe, int errnum, struct error *error)
{
	const bool says_nothing =
		errnum == EMFILE || errnum == ENFILE || errnum == ENOMEM || errnum == ENOSYS;
	struct error **slot = says_nothing ? &probe->failure : &probe->refusal;

	error_free(*slot);
	*slot = error;
}

/* `site` may be the probe's own, which a denial can change. */
static bool open_member(struct probe *probe, const struct event *event,
			const struct perf_site *site, bool pinned, struct perf_group *trial)
{
	for (;;) {
		union event_attr full = attr_for(probe, event);

		/* Drivers leave a disabled member out when they check the next one. */
		full.attr.disabled = !trial->len;
		full.attr.pinned = pinned && !trial->len;

		const int errnum = perf_group_add(trial, &full, *site);

		if (!errnum) {
			probe->has_opened = true;
			return true;
		}
		if (!step_down(probe, errnum, event)) {
			note_refusal(probe, errnum, perf_explain(errnum, event, &full, *site));
			return false;
		}
	}
}

static bool gets_to_run(struct probe *probe, const struct perf_group *trial, int patience_ms)
{
	const struct timespec pause = clock_timespec(NS_PER_MS);

	probe->failure = perf_group_enable(trial, true);
	for (int waited = 0; !probe->failure; waited++) {
		struct {
			uint64_t value, running;
		} reading = {0};
		const ssize_t got = perf_group_read(trial, 0, &reading, sizeof(reading));

		if (got < 0)
			probe->failure =
				error_errno(errno, "cannot run a trial on %s", probe->pmu->name);
		if (reading.running || got <= 0 || waited == patience_ms)
			return reading.running;
		nanosleep(&pause, NULL);
	}
	return false;
}

enum trial_kind {
	TRIAL_GLANCE, /* unpinned, and it must run at once */
	TRIAL_PINNED,
	TRIAL_PATIENT, /* unpinned, and it may wait for its turn */
};

static enum probe_verdict run_trial(struct probe *probe, const struct event *const *events,
				    size_t count, const struct perf_site *site,
				    enum trial_kind kind)
{
	scoped(perf_group_close) struct perf_group trial = {0};

	for (size_t i = 0; i < count; i++)
		if (!open_member(probe, events[i], site, kind == TRIAL_PINNED, &trial))
			return PROBE_REFUSED;
	/* A breakpoint takes its slot when it opens. */
	if (!count || probe->pmu->kind == PMU_BREAKPOINT || (site->pid == 0 && !probe->on_its_cpu))
		return PROBE_RUNS;
	/* While one event stays open, the driver need not set up every CPU again for each trial. */
	if (probe->pmu->kind == PMU_CORE && !probe->anchor.len) {
		union event_attr idle = attr_for(probe, events[0]);

		idle.attr.disabled = true;
		perf_group_add(&probe->anchor, &idle, *site);
	}
	return gets_to_run(probe, &trial, kind == TRIAL_GLANCE ? 0 : PATIENCE_MS) ? PROBE_RUNS
										  : PROBE_STARVED;
}

/*
 * The real groups are not pinned, so a core's must run unpinned beside other users' events. If one
 * does not do so at once, a pinned trial says quickly whether it is worth waiting for. That is made
 * on this task, since CPU-wide it would evict another task's pinned events for good. A task's
 * single event is not waited for: there is nothing smaller to plan, and its rival may leave.
 */
enum probe_verdict probe_try(struct probe *probe, const struct event *const *events, size_t count)
{
	const enum pmu_kind kind = probe->pmu->kind;

	if (!probe->failure && kind == PMU_UNCORE)
		probe->failure = check_owner(probe);
	if (probe->failure)
		return PROBE_REFUSED;
	if (kind != PMU_CORE)
		return run_trial(probe, events, count, &probe->site,
				 kind == PMU_UNCORE || probe->site.pid == 0 ? TRIAL_PINNED
									    : TRIAL_PATIENT);

	enum probe_verdict verdict = run_trial(probe, events, count, &probe->site, TRIAL_GLANCE);

	if (verdict != PROBE_STARVED || probe->failure)
		return verdict;
	verdict = run_trial(probe, events, count, &probe->own, TRIAL_PINNED);
	if (verdict != PROBE_RUNS || (count < 2 && probe->site.pid == 0))
		return verdict;
	return run_trial(probe, events, count, &probe->site, TRIAL_PATIENT);
}

bool probe_is_blind(struct probe *probe)
{
	if (!probe->failure && !probe->has_opened && probe->refusal &&
	    probe->refusal->kind == ERROR_PERMISSION)
		probe->failure = take(probe->refusal);
	return probe->failure;
}
