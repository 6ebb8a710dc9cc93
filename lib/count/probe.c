#include "count/probe.h"

#include "base/clock.h"
#include "base/sysroot.h"
#include "pmu/topology.h"

#include <errno.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* Several of the kernel's rotations, for a group that waits behind other people's. */
enum {
	PATIENCE_MS = 40
};

struct trial {
	VEC(int); /* descriptors, the leader's first */
};

static void trial_close(struct trial *trial)
{
	/* A leader that closed first would leave its members to run as groups of their own. */
	while (trial->len)
		closep(&trial->at[--trial->len]);
	vec_free(trial);
}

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
	*probe = (struct probe){.pmu = pmu, .own = {.pid = 0, .cpu = -1}, .anchor = -1};
	if (pmu->kind != PMU_UNCORE)
		probe->on_its_cpu = move_to_its_cpu(probe);
	probe->site = probe->own;
	if (!per_task)
		probe->failure = choose_cpu(probe, cpus);
}

void probe_end(struct probe *probe)
{
	if (probe->pmu)
		closep(&probe->anchor);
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
			const struct perf_site *site, bool pinned, struct trial *trial)
{
	for (;;) {
		union event_attr full = attr_for(probe, event);

		/* Drivers leave a disabled member out when they check the next one. */
		full.attr.disabled = !trial->len;
		full.attr.pinned = pinned && !trial->len;

		const int fd = perf_open(&full, *site, trial->len ? trial->at[0] : -1);
		const int errnum = errno;

		if (fd >= 0) {
			vec_push(trial, fd);
			probe->has_opened = true;
			return true;
		}
		if (!step_down(probe, errnum, event)) {
			note_refusal(probe, errnum, perf_explain(errnum, event, &full, *site));
			return false;
		}
	}
}

static bool gets_to_run(struct probe *probe, int leader)
{
	const struct timespec pause = clock_timespec(NS_PER_MS);
	ssize_t got = ioctl(leader, PERF_EVENT_IOC_ENABLE, 0);

	for (int waited = 0; got >= 0; waited++) {
		struct {
			uint64_t value, running;
		} reading = {0};

		/* A pinned group that found no room reads as the end of a file. */
		got = TEMP_FAILURE_RETRY(read(leader, &reading, sizeof(reading)));
		if (reading.running || !got || waited == PATIENCE_MS)
			return reading.running;
		nanosleep(&pause, NULL);
	}
	probe->failure = error_errno(errno, "cannot run a trial on %s", probe->pmu->name);
	return false;
}

static enum probe_verdict run_trial(struct probe *probe, const struct event *const *events,
				    size_t count, const struct perf_site *site, bool pinned)
{
	scoped(trial_close) struct trial trial = {0};

	for (size_t i = 0; i < count; i++)
		if (!open_member(probe, events[i], site, pinned, &trial))
			return PROBE_REFUSED;
	/* A breakpoint takes its slot when it opens. */
	if (!count || probe->pmu->kind == PMU_BREAKPOINT || (site->pid == 0 && !probe->on_its_cpu))
		return PROBE_RUNS;
	/* While one event stays open, the driver need not set up every CPU again for each trial. */
	if (probe->pmu->kind == PMU_CORE && probe->anchor < 0) {
		union event_attr idle = attr_for(probe, events[0]);

		idle.attr.disabled = true;
		probe->anchor = perf_open(&idle, *site, -1);
	}
	return gets_to_run(probe, trial.at[0]) ? PROBE_RUNS : PROBE_STARVED;
}

/*
 * A pinned trial is answered at once. But CPU-wide on a core it would evict another task's pinned
 * events for good, so there it is made on this task, and then confirmed unpinned.
 */
enum probe_verdict probe_try(struct probe *probe, const struct event *const *events, size_t count)
{
	const enum pmu_kind kind = probe->pmu->kind;

	if (!probe->failure && kind == PMU_UNCORE)
		probe->failure = check_owner(probe);
	if (probe->failure)
		return PROBE_REFUSED;
	if (kind == PMU_CORE && probe->site.pid < 0) {
		const enum probe_verdict verdict =
			run_trial(probe, events, count, &probe->own, true);

		if (verdict != PROBE_RUNS)
			return verdict;
	}
	return run_trial(probe, events, count, &probe->site,
			 kind == PMU_UNCORE || probe->site.pid == 0);
}

bool probe_is_blind(struct probe *probe)
{
	if (!probe->failure && !probe->has_opened && probe->refusal &&
	    probe->refusal->kind == ERROR_PERMISSION)
		probe->failure = take(probe->refusal);
	return probe->failure;
}
