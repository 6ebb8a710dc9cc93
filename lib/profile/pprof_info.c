/* How a run's description is stored, and what becomes of it when runs are merged. */
#include "profile/pprof_fields.h"

#include "base/number.h"
#include "base/text.h"

#include <inttypes.h>
#include <sys/param.h>

#define PREFIX "pmutool."

void pprof_describe(const struct profile *profile, struct strings *comments)
{
	const struct profile_info *info = &profile->info;

	strings_add(comments, PREFIX "format=%d", PPROF_FORMAT);
	if (info->command)
		strings_add(comments, PREFIX "command=%s", info->command);
	if (info->backend)
		strings_add(comments, PREFIX "backend=%s", info->backend);
	if (info->reason)
		strings_add(comments, PREFIX "reason=%s", info->reason);
	if (info->filter)
		strings_add(comments, PREFIX "filter=%s", info->filter);
	if (info->filtered_by)
		strings_add(comments, PREFIX "filtered_by=%s", info->filtered_by);
	if (info->unseen)
		strings_add(comments, PREFIX "unseen=%" PRIu64, info->unseen);
	if (info->dropped)
		strings_add(comments, PREFIX "dropped=%" PRIu64, info->dropped);
	if (info->failure)
		strings_add(comments, PREFIX "failure=%s", info->failure);
	if (info->rate > 0)
		strings_add(comments, PREFIX "rate=%.17g", info->rate);
	if (profile_has_cpu(info)) {
		strings_add(comments, PREFIX "user_ns=%" PRIu64, info->cpu.user_ns);
		strings_add(comments, PREFIX "system_ns=%" PRIu64, info->cpu.system_ns);
		strings_add(comments, PREFIX "covered_ns=%" PRIu64, info->cpu.covered_ns);
	}
	if (info->user_only)
		strings_add(comments, PREFIX "user_only=1");
	if (profile->sources > 1)
		strings_add(comments, PREFIX "profiles=%zu", profile->sources);
	strings_add(comments, PREFIX "lost=%" PRIu64, info->lost);
	vec_each(warning, &info->warnings)
		strings_add(comments, PREFIX "warning=%s", *warning);
}

static struct error *bad_comment(const char *comment)
{
	return error_new(ERROR_INPUT, "it is damaged: '%.60s' holds no valid number", comment);
}

static struct error *check_format(const char *comment, const char *value)
{
	uint64_t format = 0;

	if (!number_parse(value, &format))
		return bad_comment(comment);
	if (format <= PPROF_FORMAT)
		return NULL;
	return error_hint(error_new(ERROR_UNSUPPORTED,
				    "it is in format %" PRIu64 ", and this pmutool reads up to %d",
				    format, PPROF_FORMAT),
			  "read it with a newer pmutool");
}

static struct error *read_amount(const char *comment, const char *value, uint64_t *amount)
{
	return number_parse(value, amount) && *amount <= INT64_MAX ? NULL : bad_comment(comment);
}

struct error *pprof_read_comment(const char *comment, struct pprof_run *run,
				 struct profile *profile)
{
	const char *key = text_after(comment, PREFIX);
	const char *value = key && strchr(key, '=') ? strchr(key, '=') + 1 : NULL;
	uint64_t lost = 0;

	if (!value)
		return NULL;
	if (text_after(key, "format="))
		return check_format(comment, value);
	if (text_after(key, "user_ns="))
		return read_amount(comment, value, &run->cpu.user_ns);
	if (text_after(key, "system_ns="))
		return read_amount(comment, value, &run->cpu.system_ns);
	if (text_after(key, "covered_ns="))
		return read_amount(comment, value, &run->cpu.covered_ns);
	if (text_after(key, "unseen="))
		return read_amount(comment, value, &run->unseen);
	if (text_after(key, "dropped="))
		return read_amount(comment, value, &run->dropped);
	if (text_after(key, "failure="))
		run->failure = value;
	if (text_after(key, "user_only="))
		run->user_only = text_equal(value, "1");
	if (text_after(key, "command="))
		run->command = value;
	if (text_after(key, "backend="))
		run->backend = value;
	if (text_after(key, "reason="))
		run->reason = value;
	if (text_after(key, "filter="))
		run->filter = value;
	if (text_after(key, "filtered_by="))
		run->filtered_by = value;
	if (text_after(key, "warning="))
		profile_warn(profile, "%s", value);
	if (text_after(key, "rate=") && (!number_parse_real(value, &run->rate) || run->rate < 0))
		return bad_comment(comment);
	if (text_after(key, "profiles=") &&
	    (!number_parse(value, &run->sources) || run->sources > UINT32_MAX))
		return bad_comment(comment);
	if (text_after(key, "lost=") &&
	    (!number_parse(value, &lost) || __builtin_add_overflow(run->lost, lost, &run->lost)))
		return bad_comment(comment);
	return NULL;
}

/* Keeps what all the runs agree on, and otherwise `mixed`. */
static void merge_text(char **kept, const char *text, bool first, const char *mixed)
{
	if (!first && text_equal(*kept ?: "", text ?: ""))
		return;
	text = first ? text : mixed;
	free(*kept);
	*kept = text ? xstrdup(text) : NULL;
}

/* All the samples over all the CPU time. */
static double merge_rates(double rate, uint64_t samples, double more_rate, uint64_t more_samples)
{
	if (!samples || !more_samples)
		return samples ? rate : more_rate;
	if (rate <= 0 || more_rate <= 0)
		return 0;
	return (double)(samples + more_samples) /
	       ((double)samples / rate + (double)more_samples / more_rate);
}

/* The sum is known only if every run's time is. */
static void merge_cpu(struct profile_info *info, struct profile_cpu more, bool first)
{
	const uint64_t all = more.user_ns + more.system_ns;
	struct profile_cpu *sum = &info->cpu;

	if (!all || (!first && !profile_has_cpu(info)) ||
	    all > INT64_MAX - sum->user_ns - sum->system_ns) {
		*sum = (struct profile_cpu){0};
		return;
	}
	sum->user_ns += more.user_ns;
	sum->system_ns += more.system_ns;
	sum->covered_ns += MIN(more.covered_ns, all);
}

struct error *pprof_merge_run(struct profile *profile, const struct pprof_run *run,
			      uint64_t samples)
{
	struct profile_info *info = &profile->info;
	const bool first = !profile->sources;
	const int column = profile_find_column(profile, COLUMN_SAMPLES);
	const uint64_t earlier = column < 0 ? 0 : profile->totals[0][column] - samples;

	if (__builtin_add_overflow(info->lost, run->lost, &info->lost) ||
	    run->duration_ns > INT64_MAX - info->duration_ns)
		return error_new(ERROR_LIMIT, "its losses or its duration are too large to add up");
	info->duration_ns += run->duration_ns;
	merge_text(&info->command, run->command, first, NULL);
	merge_text(&info->backend, run->backend, first, "mixed");
	merge_text(&info->reason, run->reason, first, NULL);
	merge_text(&info->filter, run->filter, first, "some of the profiles were filtered");
	merge_text(&info->filtered_by, run->filtered_by, first, "various filters");
	if (run->failure && !info->failure)
		info->failure = xstrdup(run->failure);
	info->unseen = MIN(info->unseen + run->unseen, INT64_MAX);
	info->dropped = MIN(info->dropped + run->dropped, INT64_MAX);
	merge_cpu(info, run->cpu, first);
	info->user_only = run->user_only && (first || info->user_only);
	info->period = first || info->period == run->period ? run->period : 0;
	info->rate = merge_rates(info->rate, earlier, run->rate, samples);
	info->start_ns = first ? run->start_ns : MIN(info->start_ns, run->start_ns);
	profile->sources += MAX(run->sources, 1);
	return NULL;
}
