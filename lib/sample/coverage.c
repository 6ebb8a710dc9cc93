#include "sample/coverage.h"

#include "base/text.h"

#include <math.h>
#include <stdarg.h>
#include <sys/param.h>

enum {
	LEAST_PERCENT = 2, /* a smaller gap is not worth naming */
	MOST_SUSPECTS = 3,
};

void coverage_gap(struct coverage *coverage, uint64_t ns, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	if (ns)
		vec_push(&coverage->gaps, {ns, xvasprintf(format, args)});
	va_end(args);
}

void coverage_suspect(struct coverage *coverage, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	if (coverage->suspects.len < MOST_SUSPECTS)
		vec_push(&coverage->suspects, xvasprintf(format, args));
	va_end(args);
}

/* Gives what is left of `missing`. Different clocks measure the gaps, so they may exceed it. */
static double fit_gaps(struct coverage *coverage, double missing)
{
	double sum = 0;

	vec_each(gap, &coverage->gaps)
		sum += (double)gap->ns;
	if (sum <= missing)
		return missing - sum;
	vec_each(gap, &coverage->gaps)
		gap->ns = (uint64_t)((double)gap->ns * missing / sum);
	return 0;
}

static int largest_first(const void *a, const void *b)
{
	return COMPARE(((const struct coverage_gap *)b)->ns, ((const struct coverage_gap *)a)->ns);
}

/* It holds only percentages, so that the warnings of merged ranks are alike, and fold into one. */
static void warn(struct coverage *coverage, struct profile *profile, double unexplained)
{
	const struct profile_cpu *cpu = &profile->info.cpu;
	const double percent = (double)(cpu->user_ns + cpu->system_ns) / 100;
	scoped(strings_free) struct strings parts = {0};
	scoped(freep) char *suspects = strings_join(&coverage->suspects, ", or ");

	vec_sort(&coverage->gaps, largest_first);
	vec_each(gap, &coverage->gaps) {
		if ((double)gap->ns >= LEAST_PERCENT * percent)
			strings_add(&parts, "%.0f%% %s", (double)gap->ns / percent, gap->cause);
	}
	if (unexplained >= LEAST_PERCENT * percent || !parts.len)
		strings_add(&parts, "%.0f%% %s%s", unexplained / percent,
			    *suspects ? "probably " : "for a reason that pmutool does not know",
			    suspects);

	scoped(freep) char *causes = strings_join(&parts, "; ");

	profile_warn(profile, UNSAMPLED_WARNING,
		     100 - floor(100 * profile_covered(&profile->info) + 1e-6), causes);
}

double coverage_lost_fraction(const struct profile *profile)
{
	const double lost = (double)profile->info.lost;
	double kept = (double)profile->totals[profile_find_column(profile, COLUMN_SAMPLES)];

	for (size_t i = 0; i < profile->column_count; i++)
		if (text_after(profile_text(profile, profile->columns[i].name), COLUMN_SAMPLES_OF))
			kept += (double)profile->totals[i];
	return lost > 0 ? lost / (kept + lost) : 0;
}

void coverage_settle(struct coverage *coverage, struct profile *profile)
{
	const uint64_t total = coverage->user_ns + coverage->system_ns;
	const bool measured = coverage->sampled_ns != COVERAGE_UNMEASURED;
	const char *hint = coverage->kernel_hint;

	profile->info.user_only = coverage->user_only;
	if (!total)
		return;
	if (coverage->user_only && coverage->system_ns) {
		scoped(freep) char *cause = xasprintf("in the kernel%s%s%s", hint ? " (" : "",
						      hint ?: "", hint ? ")" : "");

		if (coverage->rough_split)
			coverage_suspect(coverage, "%s", cause);
		else
			coverage_gap(coverage, coverage->system_ns, "%s", cause);
	}

	/* The samples may exceed the total, which lacks children that were not reaped. */
	double sampled = measured ? (double)MIN(coverage->sampled_ns, total) : 0;
	double unexplained = fit_gaps(coverage, (double)total - sampled);

	if (!measured || (!coverage->suspects.len && unexplained <= (double)coverage->slack_ns)) {
		sampled += unexplained;
		unexplained = 0;
	}

	/*
	 * No event is on while the kernel switches to a thread, or frees its memory. That is system
	 * time, of which the kernel's account, taken at its ticks, is rough. On a busy machine,
	 * short processes may all miss the ticks.
	 */
	if (!coverage->suspects.len &&
	    unexplained <= 2 * (double)coverage->system_ns +
				   (double)(coverage->slack_ns + coverage->exits_ns))
		coverage_suspect(coverage, "while the kernel switched, started or ended threads");

	const double lost = sampled * coverage_lost_fraction(profile);

	coverage_gap(coverage, (uint64_t)lost, "in samples that were lost");
	profile->info.cpu = (struct profile_cpu){coverage->user_ns, coverage->system_ns,
						 MIN((uint64_t)(sampled - lost), total)};
	if (profile_covered(&profile->info) < LEAST_SILENT_COVERAGE)
		warn(coverage, profile, unexplained);
}

void coverage_free(struct coverage *coverage)
{
	vec_each(gap, &coverage->gaps)
		free(gap->cause);
	vec_free(&coverage->gaps);
	strings_free(&coverage->suspects);
}
