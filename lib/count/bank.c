/* Where a PMU's counters go, at the start and as CPUs come and go. */
#include "base/clock.h"
#include "count/spot.h"

#include <sys/ioctl.h>

static struct spot *add_spot(struct bank *bank, int cpu, const struct thread *thread)
{
	struct counter *counters = xcalloc(bank->width, sizeof(*counters));

	for (size_t i = 0; i < bank->width; i++)
		counters[i].fd = -1;
	return vec_push(&bank->spots, {.place = {.cpu = thread ? -1 : cpu, .thread = thread},
				       .cpu = cpu,
				       .counters = counters});
}

static struct error *add_domain(const struct counters *counters, struct bank *bank,
				const struct domain *domain)
{
	struct spot *spot = add_spot(bank, domain->owner, NULL);
	struct cpu_place *ids = &spot->place.ids;

	if (bank->pmu->kind == PMU_UNCORE)
		spot->cpus = xmemdup(&domain->cpus, sizeof(domain->cpus));
	if (counters->target.needs_places || bank->has_per_pkg)
		TRY(topology_place(domain->owner, ids));
	for (const struct spot *other = bank->spots.at; bank->has_per_pkg && other < spot; other++)
		spot->repeats_package |=
			other->place.ids.socket == ids->socket && other->place.ids.die == ids->die;
	return NULL;
}

static bool is_wanted(const struct counters *counters, const struct domain *domain)
{
	if (!counters->target.cpus)
		return true;

	const struct cpuset asked = cpuset_and(counters->target.cpus, &counters->topology.online);
	const struct cpuset shared = cpuset_and(&asked, &domain->cpus);

	return !cpuset_empty(&shared);
}

/* An uncore PMU counts a whole domain, so a choice of CPUs may cover more than it names. */
static void note_layout(const struct counters *counters, const struct bank *bank,
			const struct domains *domains)
{
	const struct cpuset *asked = counters->target.cpus;
	const char *name = bank->pmu->name;
	struct cpuset covered = {0};

	if (bank->pmu->kind != PMU_UNCORE)
		return;
	if (!cpuset_empty(&domains->skipped)) {
		scoped(freep) char *list = cpuset_format(&domains->skipped);

		count_log_warn(counters->log, "%s: skipped offline CPUs %s of its cpumask", name,
			       list);
	}
	if (!asked)
		return;
	if (!bank->spots.len)
		count_log_warn(counters->log, "%s: left out, as it serves none of those CPUs",
			       name);
	if (domains->guessed)
		count_log_warn(
			counters->log,
			"%s: sysfs does not say which CPUs share a counter, so each is taken "
			"to belong to the owner before it",
			name);
	vec_each(spot, &bank->spots)
		covered = cpuset_or(&covered, spot->cpus);

	const struct cpuset extra = cpuset_minus(&covered, asked);
	scoped(freep) char *list = cpuset_format(&covered);

	if (!cpuset_empty(&extra))
		count_log_warn(counters->log,
			       "%s cannot tell its CPUs apart: the counts are for CPUs %s", name,
			       list);
}

static struct error *lay_out_cpus(struct counters *counters, struct bank *bank)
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

struct error *bank_lay_out(struct counters *counters, struct bank *bank)
{
	if (bank->cpu_wide)
		return lay_out_cpus(counters, bank);

	const struct cpuset others = cpuset_minus(&counters->topology.online, &bank->pmu->cpus);
	const struct cpuset own = cpuset_and(&counters->topology.online, &bank->pmu->cpus);

	bank->has_clock = bank->pmu->has_cpus && !cpuset_empty(&others);
	bank->width += bank->has_clock;
	for (size_t i = 0; i < counters->target.thread_count; i++) {
		if (!bank->has_clock) {
			add_spot(bank, -1, &counters->target.threads[i]);
			continue;
		}
		cpuset_each(cpu, &own)
			add_spot(bank, cpu, &counters->target.threads[i]);
	}
	return NULL;
}

static double seconds_in(const struct counters *counters, uint64_t time)
{
	return time > counters->started ? (double)(time - counters->started) / NS_PER_SECOND : 0;
}

void bank_note_gap(const struct counters *counters, const struct bank *bank,
		   const struct spot *spot)
{
	scoped(freep) char *cpus =
		spot->cpus ? cpuset_format(spot->cpus) : xasprintf("%d", spot->cpu);
	const bool several = spot->cpus && cpuset_count(spot->cpus) > 1;

	if (counters->started)
		count_log_warn(counters->log,
			       "%s: gap from %.3f s to %.3f s, while CPU%s %s %s offline",
			       bank->pmu->name, seconds_in(counters, spot->died),
			       seconds_in(counters, clock_ns(CLOCK_MONOTONIC)), several ? "s" : "",
			       cpus, several ? "were" : "was");
}

static bool stands_for(const struct spot *spot, int cpu)
{
	return spot->cpu == cpu || (spot->cpus && cpuset_has(spot->cpus, cpu));
}

/* Pairs each spot with the domain that it now is, or NULL; `taken` marks the paired domains. */
static void pair_up(const struct bank *bank, const struct domains *domains,
		    const struct domain **pairs, bool *taken)
{
	for (int exact = 1; exact >= 0; exact--) {
		for (size_t s = 0; s < bank->spots.len; s++) {
			const struct spot *spot = &bank->spots.at[s];

			for (size_t d = 0; d < domains->len && !pairs[s]; d++) {
				const int owner = domains->at[d].owner;

				if (!taken[d] &&
				    (exact ? spot->cpu == owner : stands_for(spot, owner))) {
					pairs[s] = &domains->at[d];
					taken[d] = true;
				}
			}
		}
	}
}

static struct error *retire(const struct bank *bank, struct spot *spot, bool timed)
{
	static const char reason[] = "a CPU was offline";

	TRY(spot_read(bank, spot, timed ? reason : NULL));
	spot_close(bank, spot);
	for (size_t i = 0; i < bank->width; i++) {
		if (!spot->counters[i].refused)
			spot->counters[i].trouble = reason;
	}
	return NULL;
}

static struct error *open_late(const struct counters *counters, const struct bank *bank,
			       struct spot *spot)
{
	/* This books the time without a counter as a gap. */
	TRY(spot_read(bank, spot, NULL));
	TRY(spot_open(counters, bank, spot));
	if (counters->started)
		TRY(spot_switch(bank, spot, PERF_EVENT_IOC_ENABLE));
	return NULL;
}

static struct error *follow_spot(const struct counters *counters, const struct bank *bank,
				 struct spot *spot, const struct domain *domain)
{
	/* A cgroup's times stand still whenever it is idle, so they tell nothing. */
	const bool timed = counters->started && counters->target.cgroup < 0;

	if (spot->live) {
		spot->died = clock_ns(CLOCK_MONOTONIC);

		const bool frozen = timed && spot_is_frozen(bank, spot, &spot->died);

		if (frozen || !domain)
			TRY(retire(bank, spot, timed));
		else if (timed && domain->owner != spot->cpu)
			TRY(spot_read(bank, spot,
				      "it paused while the kernel moved it to another CPU"));
	}
	if (!domain)
		return NULL;
	spot->cpu = domain->owner;
	if (spot->cpus) {
		/* sysfs forgets whose an offline CPU is. */
		const struct cpuset away = cpuset_minus(spot->cpus, &counters->topology.online);

		*spot->cpus = cpuset_or(&away, &domain->cpus);
	}
	if (spot->live)
		return NULL;
	bank_note_gap(counters, bank, spot);
	return open_late(counters, bank, spot);
}

struct error *bank_follow(struct counters *counters, struct bank *bank)
{
	scoped(domains_free) struct domains domains = {0};

	TRY(domains_read(bank->pmu, &counters->topology, &domains));

	scoped(freep) const struct domain **pairs = xcalloc(bank->spots.len, sizeof(*pairs));
	scoped(freep) bool *taken = xcalloc(domains.len, sizeof(*taken));

	pair_up(bank, &domains, pairs, taken);
	for (size_t s = 0; s < bank->spots.len; s++)
		TRY(follow_spot(counters, bank, &bank->spots.at[s], pairs[s]));
	for (size_t d = 0; d < domains.len; d++) {
		if (taken[d] || !is_wanted(counters, &domains.at[d]))
			continue;
		TRY(add_domain(counters, bank, &domains.at[d]));
		TRY(open_late(counters, bank, &bank->spots.at[bank->spots.len - 1]));
		if (counters->started)
			count_log_warn(counters->log,
				       "%s: CPU %d came online, and counts from %.3f s",
				       bank->pmu->name, domains.at[d].owner,
				       seconds_in(counters, clock_ns(CLOCK_MONOTONIC)));
	}
	return NULL;
}
