#include "cmd/cpumask/owners.h"

#include "base/clock.h"
#include "base/outfile.h"
#include "base/sysroot.h"
#include "base/text.h"
#include "render/terminal.h"
#include "target/target.h"

/* sysfs gives no notice when a cpumask changes. */
#define POLL_NS (50 * NS_PER_MS)

/* The text of the few files that every change shows in. */
static struct error *read_signature(const struct pmu_list *pmus, char **signature)
{
	scoped(strings_free) struct strings texts = {0};

	TRY(sysroot_read(vec_push(&texts, NULL), SYSROOT_CPU "/online"));
	vec_each(pmu, pmus) {
		if ((*pmu)->kind == PMU_UNCORE)
			TRY(sysroot_read(vec_push(&texts, NULL), PMU_FOLDER "/%s/cpumask",
					 (*pmu)->name));
	}
	*signature = strings_join(&texts, "\n");
	return NULL;
}

static void tell_cpus(const struct cpuset *from, const struct cpuset *less, const char *state,
		      struct strings *changes)
{
	const struct cpuset changed = cpuset_minus(from, less);
	scoped(freep) char *cpus = cpuset_format(&changed);

	if (*cpus)
		strings_add(changes, "CPU%s %s %s", text_plural(cpuset_count(&changed)), cpus,
			    state);
}

/* The domain that has a CPU in common with this one, or NULL. */
static const struct domain *counterpart(const struct domains *domains, const struct domain *domain)
{
	vec_each(other, domains) {
		const struct cpuset common = cpuset_and(&other->cpus, &domain->cpus);

		if (!cpuset_empty(&common))
			return other;
	}
	return NULL;
}

static void tell_owners(const struct pmu_owners *old, const struct pmu_owners *new,
			struct strings *changes)
{
	const char *name = new->pmu->name;

	vec_each(domain, &old->domains) {
		const struct domain *now = counterpart(&new->domains, domain);
		scoped(freep) char *cpus = cpuset_format(&domain->cpus);

		if (!now)
			strings_add(changes, "%s: owner %d (CPUs %s) is gone", name, domain->owner,
				    cpus);
		else if (now->owner != domain->owner)
			strings_add(changes, "%s: owner %d -> %d (CPUs %s)", name, domain->owner,
				    now->owner, cpus);
	}
	vec_each(domain, &new->domains) {
		scoped(freep) char *cpus = cpuset_format(&domain->cpus);

		if (!counterpart(&old->domains, domain))
			strings_add(changes, "%s: new owner %d (CPUs %s)", name, domain->owner,
				    cpus);
	}
}

static void tell(const struct owners *old, const struct owners *new, double seconds, bool as_json,
		 FILE *out)
{
	scoped(strings_free) struct strings changes = {0};

	if (old) {
		tell_cpus(&old->topology.online, &new->topology.online, "went offline", &changes);
		tell_cpus(&new->topology.online, &old->topology.online, "came online", &changes);
		for (size_t i = 0; i < new->len; i++) {
			if (new->at[i].pmu->kind == PMU_UNCORE)
				tell_owners(&old->at[i], &new->at[i], &changes);
		}
	}
	if (as_json && (!old || changes.len)) {
		scoped(json_freep) json *document = owners_json(new);

		json_add_real(document, "time", seconds, 3);
		json_add_strings(document, "changes", &changes);
		json_print(document, out);
	} else if (!old) {
		owners_print(new, out);
	}
	for (size_t i = 0; !as_json && i < changes.len; i++)
		terminal_line(out, STYLE_PLAIN, "%9.3f s  %s", seconds, changes.at[i]);
}

struct owners_watch {
	const struct pmu_list *pmus;
	bool as_json;
	uint64_t start;
	struct target_watcher watcher;
	struct outfile out;
	struct owners shown;
	char *shown_signature, *signature;
};

static void watch_free(struct owners_watch *watch)
{
	outfile_close(&watch->out);
	owners_free(&watch->shown);
	free(watch->shown_signature);
	free(watch->signature);
}

static struct error *look(void *arg)
{
	struct owners_watch *watch = arg;
	const uint64_t now = clock_ns(CLOCK_MONOTONIC);
	scoped(freep) char *before = take(watch->signature);

	watch->watcher.deadline = now + POLL_NS;
	/* A CPU's files change one after another: wait until two looks agree. */
	TRY(read_signature(watch->pmus, &watch->signature));
	if (before &&
	    (!text_equal(before, watch->signature) || text_equal(before, watch->shown_signature)))
		return NULL;

	scoped(owners_free) struct owners old = watch->shown;

	watch->shown = (struct owners){0};
	TRY(owners_read(watch->pmus, &watch->shown));
	tell(before ? &old : NULL, &watch->shown, (double)(now - watch->start) / NS_PER_SECOND,
	     watch->as_json, watch->out.stream);
	free(watch->shown_signature);
	watch->shown_signature = xstrdup(watch->signature);
	return outfile_flush(&watch->out);
}

struct error *owners_watch(const struct pmu_list *pmus, bool as_json)
{
	static const struct target_request all_cpus;
	scoped(target_close) struct target target = {0};
	scoped(watch_free) struct owners_watch watch = {pmus, as_json, clock_ns(CLOCK_MONOTONIC),
							.watcher = {.step = look, .arg = &watch}};

	TRY(target_open(&target, &all_cpus));
	outfile_borrow(&watch.out, stdout, 0);
	TRY(look(&watch));
	TRY(target_follow(&target, &watch.watcher));
	return outfile_flush(&watch.out);
}
