#include "cmd/cpumask/owners.h"

#include "base/clock.h"
#include "base/outfile.h"
#include "base/sysroot.h"
#include "base/text.h"
#include "render/terminal.h"

#include <signal.h>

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
	free(*signature);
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

struct error *owners_watch(const struct pmu_list *pmus, bool as_json)
{
	const uint64_t start = clock_ns(CLOCK_MONOTONIC);
	const struct timespec pause = clock_timespec(POLL_NS);
	scoped(outfile_close) struct outfile out = {0};
	scoped(owners_free) struct owners shown = {0};
	scoped(freep) char *shown_signature = NULL;
	scoped(freep) char *signature = NULL;
	sigset_t stop;

	sigemptyset(&stop);
	sigaddset(&stop, SIGINT);
	sigaddset(&stop, SIGTERM);
	sigprocmask(SIG_BLOCK, &stop, NULL);
	TRY(outfile_open(&out, NULL, stdout));
	do {
		scoped(owners_free) struct owners now = {0};
		scoped(freep) char *before = take(signature);

		/* A CPU's files change one after another: wait until two looks agree. */
		TRY(read_signature(pmus, &signature));
		if (before &&
		    (!text_equal(before, signature) || text_equal(signature, shown_signature)))
			continue;
		TRY(owners_read(pmus, &now));
		tell(before ? &shown : NULL, &now,
		     (double)(clock_ns(CLOCK_MONOTONIC) - start) / NS_PER_SECOND, as_json,
		     out.stream);
		TRY(outfile_flush(&out));
		owners_free(&shown);
		shown = now;
		now = (struct owners){0};
		free(shown_signature);
		shown_signature = xstrdup(signature);
	} while (sigtimedwait(&stop, NULL, &pause) < 0);
	return outfile_commit(&out);
}
