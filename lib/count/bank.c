/* Where a PMU's counters go, at the start and as CPUs come and go. */
#include "count/bank.h"
#include "base/clock.h"

#include <errno.h>

static struct counter_set *add_set(struct bank *bank, int cpu, const struct target_thread *thread)
{
	return vec_push(&bank->sets, {.place = {.cpu = thread ? -1 : cpu, .thread = thread},
				      .cpu = cpu,
				      .counters = xcalloc(bank->width, sizeof(struct counter))});
}

static struct error *add_domain(const struct cgroup_counters *counters, struct bank *bank,
				const struct domain *domain)
{
	struct counter_set *set = add_set(bank, domain->owner, NULL);
	struct cpu_place *ids = &set->place.ids;

	if (bank->pmu->kind == PMU_UNCORE)
		set->cpus = xmemdup(&domain->cpus, sizeof(domain->cpus));
	if (counters->context->request->needs_topology || bank->has_per_pkg)
		TRY(topology_place(domain->owner, ids));
	/* Backwards, since a CPU's neighbour is most often in its package. */
	for (size_t i = bank->sets.len - 1; bank->has_per_pkg && !set->repeats_package && i--;)
		set->repeats_package = bank->sets.at[i].place.ids.socket == ids->socket &&
				       bank->sets.at[i].place.ids.die == ids->die;
	return NULL;
}

static bool is_wanted(const struct cgroup_counters *counters, const struct domain *domain)
{
	if (!counters->context->target->cpus)
		return true;

	const struct cpuset asked =
		cpuset_and(counters->context->target->cpus, &counters->topology.online);
	const struct cpuset shared = cpuset_and(&asked, &domain->cpus);

	return !cpuset_empty(&shared);
}

/* An uncore PMU counts a whole domain, so a choice of CPUs may cover more than it names. */
static void note_layout(const struct cgroup_counters *counters, const struct bank *bank,
			const struct domains *domains)
{
	const struct cpuset *asked = counters->context->target->cpus;
	const char *name = bank->pmu->name;
	struct cpuset covered = {0};

	if (bank->pmu->kind != PMU_UNCORE)
		return;
	if (!cpuset_empty(&domains->skipped)) {
		scoped(freep) char *list = cpuset_format(&domains->skipped);

		count_log_warn(counters->context->log, "%s: skipped offline CPUs %s of its cpumask",
			       name, list);
	}
	if (!asked)
		return;
	if (!bank->sets.len)
		count_log_warn(counters->context->log,
			       "%s: left out, as it serves none of those CPUs", name);
	if (domains->guessed)
		count_log_warn(
			counters->context->log,
			"%s: sysfs does not say which CPUs share a counter, so each is taken "
			"to belong to the owner before it",
			name);
	vec_each(set, &bank->sets)
		covered = cpuset_or(&covered, set->cpus);

	const struct cpuset extra = cpuset_minus(&covered, asked);
	scoped(freep) char *list = cpuset_format(&covered);

	if (!cpuset_empty(&extra))
		count_log_warn(counters->context->log,
			       "%s cannot tell its CPUs apart: the counts are for CPUs %s", name,
			       list);
}

static struct error *lay_out_cpus(struct cgroup_counters *counters, struct bank *bank)
{
	scoped(domains_free) struct domains domains = {0};

	TRY(domains_read(bank->pmu, &counters->topology, &domains));
	vec_each(domain, &domains) {
		if (is_wanted(counters, domain))
			TRY(add_domain(counters, bank, domain));
	}
	note_layout(counters, bank, &domains);
	if (!domains.len && bank->pmu->kind != PMU_CORE)
		return error_hint(error_new(ERROR_UNSUPPORTED,
					    "%s has no online CPU in its cpumask", bank->pmu->name),
				  "bring one of its CPUs online; 'pmutool cpumask' shows them");
	return NULL;
}

/*
 * Whether an event that follows a task to any CPU will count only on the bank's kind. Its type says
 * so, unless it is a software event, or a generic one that the driver takes only on a named CPU.
 */
static bool keeps_to_its_kind(const struct cgroup_counters *counters, const struct bank *bank,
			      int cpu)
{
	const struct event *events = counters->plan->schedule.list.at;

	vec_each(group, &bank->groups)
		if (group->first < bank->first_spare &&
		    events[group->members.at[0]].type == PERF_TYPE_SOFTWARE)
			return false;
	vec_each(event, &counters->plan->schedule.list) {
		if (event->pmu != bank->pmu ||
		    (event->type != PERF_TYPE_HARDWARE && event->type != PERF_TYPE_HW_CACHE))
			continue;

		const int errnum = perf_try(event, (struct perf_site){.cpu = -1});

		if (!errnum)
			return true;
		if (errnum == ENOENT && !perf_try(event, (struct perf_site){.cpu = cpu}))
			return false;
	}
	return true;
}

static struct cpuset own_cpus(const struct cgroup_counters *counters, const struct bank *bank)
{
	return cpuset_and(&counters->topology.online, &bank->pmu->cpus);
}

size_t bank_guess_sets(const struct cgroup_counters *counters, const struct bank *bank)
{
	const struct target *target = counters->context->target;

	if (!bank->cpu_wide) {
		const struct cpuset own = own_cpus(counters, bank);

		return target->threads.len * (bank->by_cpu ? cpuset_count(&own) : 1);
	}

	const struct cpuset *all =
		bank->pmu->has_cpus ? &bank->pmu->cpus : &counters->topology.online;
	const struct cpuset asked = cpuset_and(all, target->cpus ?: all);

	return cpuset_count(&asked);
}

struct error *bank_lay_out(struct cgroup_counters *counters, struct bank *bank)
{
	if (bank->cpu_wide) {
		bank->has_clock = bank->turns > 1 && counters->plan->cgroup_fd >= 0;
		return lay_out_cpus(counters, bank);
	}

	const struct target *target = counters->context->target;
	const struct cpuset others = cpuset_minus(&counters->topology.online, &bank->pmu->cpus);
	const struct cpuset own = own_cpus(counters, bank);

	bank->is_hybrid = bank->pmu->has_cpus && !cpuset_empty(&others);
	bank->has_clock = bank->is_hybrid || bank->turns > 1;

	/* Each fork copies every set, so there is one for each CPU only where there must be. */
	bank->by_cpu =
		bank->is_hybrid && (cpuset_empty(&own) || bank->pmu->whole ||
				    !keeps_to_its_kind(counters, bank, cpuset_next(&own, 0)));
	if (target->scope == SCOPE_COMMAND && target->threads.len)
		bank_thread_sets(counters, bank, 0, target->threads.at, &(size_t){0});
	return NULL;
}

struct counter_set *bank_thread_sets(const struct cgroup_counters *counters, struct bank *bank,
				     size_t number, const struct target_thread *thread,
				     size_t *count)
{
	const struct cpuset own = own_cpus(counters, bank);

	*count = bank->cpu_wide ? 0 : bank->by_cpu ? cpuset_count(&own) : 1;
	for (int cpu = -1; bank->sets.len < (number + 1) * *count;) {
		cpu = bank->by_cpu ? cpuset_next(&own, cpu + 1) : -1;
		add_set(bank, cpu, thread);
	}
	return *count ? &bank->sets.at[number * *count] : NULL;
}

static double seconds_in(const struct cgroup_counters *counters, uint64_t time)
{
	return time > counters->started ? (double)(time - counters->started) / NS_PER_SECOND : 0;
}

void bank_note_gap(const struct cgroup_counters *counters, const struct bank *bank,
		   const struct counter_set *set)
{
	scoped(freep) char *cpus = set->cpus ? cpuset_format(set->cpus) : xasprintf("%d", set->cpu);
	const bool several = set->cpus && cpuset_count(set->cpus) > 1;

	if (counters->started)
		count_log_warn(counters->context->log,
			       "%s: gap from %.3f s to %.3f s, while CPU%s %s %s offline",
			       bank->pmu->name, seconds_in(counters, set->died),
			       seconds_in(counters, clock_ns(CLOCK_MONOTONIC)), several ? "s" : "",
			       cpus, several ? "were" : "was");
}

/* Pairs each set with the domain that it now is, or NULL; `taken` marks the paired domains. */
static void pair_up(const struct bank *bank, const struct domains *domains,
		    const struct domain **pairs, bool *taken)
{
	for (size_t s = 0; s < bank->sets.len; s++) {
		const int cpu = bank->sets.at[s].cpu;
		const size_t after = count_up_to(domains->at, domains->len, owner, cpu);

		if (after && domains->at[after - 1].owner == cpu && !taken[after - 1]) {
			pairs[s] = &domains->at[after - 1];
			taken[after - 1] = true;
		}
	}
	/* An uncore domain may have a new owner. */
	for (size_t s = 0; s < bank->sets.len; s++) {
		const struct cpuset *cpus = bank->sets.at[s].cpus;

		for (size_t d = 0; cpus && d < domains->len && !pairs[s]; d++) {
			if (!taken[d] && cpuset_has(cpus, domains->at[d].owner)) {
				pairs[s] = &domains->at[d];
				taken[d] = true;
			}
		}
	}
}

static struct error *retire(const struct cgroup_counters *counters, const struct bank *bank,
			    struct counter_set *set, bool timed)
{
	static const char reason[] = "a CPU was offline";

	if (counters->counting)
		TRY(counter_set_read(bank, set, timed ? reason : NULL));
	counter_set_close(bank, set);
	set->clock.trouble = reason;
	for (size_t i = 0; i < bank->width; i++) {
		if (!set->counters[i].refused)
			set->counters[i].trouble = reason;
	}
	return NULL;
}

static struct error *open_late(struct cgroup_counters *counters, const struct bank *bank,
			       struct counter_set *set)
{
	/* This books the time without a counter as a gap. */
	if (counters->counting)
		TRY(counter_set_read(bank, set, NULL));
	TRY(counter_set_open(counters, bank, set));
	set->clock.since = clock_ns(CLOCK_MONOTONIC);
	counters->reopened = true;
	return counters->counting ? counter_set_switch(bank, set) : NULL;
}

static struct error *follow_set(struct cgroup_counters *counters, const struct bank *bank,
				struct counter_set *set, const struct domain *domain)
{
	/* A cgroup's times stand still whenever it is idle, so they tell nothing. */
	const bool timed = counters->counting && counters->plan->cgroup_fd < 0;

	if (set->live) {
		set->died = clock_ns(CLOCK_MONOTONIC);

		const bool frozen = timed && counter_set_is_frozen(bank, set, &set->died);

		if (frozen || !domain) {
			TRY(retire(counters, bank, set, timed));
		} else if (timed && domain->owner != set->cpu) {
			TRY(counter_set_read(bank, set,
					     "it paused while the kernel moved it to another CPU"));
			/* The move has enabled all of its turns. */
			TRY(counter_set_reset_turn(bank, set));
		}
	}
	if (!domain)
		return NULL;
	set->cpu = domain->owner;
	if (set->cpus) {
		/* sysfs forgets whose an offline CPU is. */
		const struct cpuset away = cpuset_minus(set->cpus, &counters->topology.online);

		*set->cpus = cpuset_or(&away, &domain->cpus);
	}
	if (set->live)
		return NULL;
	bank_note_gap(counters, bank, set);
	return open_late(counters, bank, set);
}

struct error *bank_follow(struct cgroup_counters *counters, struct bank *bank)
{
	scoped(domains_free) struct domains domains = {0};

	TRY(domains_read(bank->pmu, &counters->topology, &domains));

	scoped(freep) const struct domain **pairs = xcalloc(bank->sets.len, sizeof(*pairs));
	scoped(freep) bool *taken = xcalloc(domains.len, sizeof(*taken));

	pair_up(bank, &domains, pairs, taken);
	for (size_t s = 0; s < bank->sets.len; s++)
		TRY(follow_set(counters, bank, &bank->sets.at[s], pairs[s]));
	for (size_t d = 0; d < domains.len; d++) {
		if (taken[d] || !is_wanted(counters, &domains.at[d]))
			continue;
		TRY(add_domain(counters, bank, &domains.at[d]));
		TRY(open_late(counters, bank, &bank->sets.at[bank->sets.len - 1]));
		if (counters->started)
			count_log_warn(counters->context->log,
				       "%s: CPU %d came online, and counts from %.3f s",
				       bank->pmu->name, domains.at[d].owner,
				       seconds_in(counters, clock_ns(CLOCK_MONOTONIC)));
	}
	return NULL;
}
