#include "cmd/gate.h"

#include "base/clock.h"
#include "base/number.h"
#include "base/text.h"
#include "cmd/command.h"
#include "query/comparison.h"
#include "render/change_words.h"
#include "render/saved.h"
#include "render/terminal.h"

enum {
	STATUS_GREW = 1,
	MOST_HIDDEN = 4, /* that are named, among those that did not grow past the limit */
};

void gate_parse_limit(struct gate *gate, const struct argp_state *state, const char *text)
{
	scoped(freep) char *number = xstrndup(text, strlen(text) - text_ends_with(text, "%"));

	if (number_parse_real(number, &gate->limit) && gate->limit >= 0)
		return;
	free(take(number));
	option_fail(state, "--fail-above takes a percentage of 0 or more, such as 2.5, not '%s'",
		    text);
}

/* What it would take to tell a change of that size from none. The caller frees it. */
static char *runs_to_tell(const struct change *change, double amount)
{
	const double runs = change_runs_needed(change, amount);

	if (!change->noise_known)
		return xstrdup("more runs would tell");
	return runs > CHANGE_MOST_RUNS
		       ? xasprintf("even %d runs a side would not tell", CHANGE_MOST_RUNS)
		       : xasprintf("about %.0f runs a side would tell", runs);
}

static void judge(struct gate *gate, const char *name, const struct change *change)
{
	const double amount = change_amount(change);
	const double allowed = gate->limit / 100 * fabs(change->before);
	const bool grew = change_grew_above(change, gate->limit);
	const bool may_hide = change->noise_known && allowed > 0 && change->margin > allowed &&
			      amount + change->margin > allowed;
	scoped(freep) char *words = change_words(change);

	if (grew && change_exceeds_margin(change)) {
		terminal_paragraph(stderr, "pmutool: ", "%s grew past the limit of %g%%: %s", name,
				   gate->limit, words);
		gate->failed = true;
	} else if (grew || (may_hide && ++gate->hidden <= MOST_HIDDEN)) {
		scoped(freep) char *advice = runs_to_tell(change, grew ? amount : allowed);

		command_warn("%s changed by %s, %s; %s", name, words,
			     grew ? "but that is within the noise"
				  : "so the noise could hide growth past the limit",
			     advice);
	}
}

static void warn_of_one_run(const char *advice)
{
	command_warn("with one run a side, --fail-above cannot allow for how runs differ: %s",
		     advice);
}

static struct error *cannot_judge(const char *cause, const char *hint)
{
	return error_hint(error_new(ERROR_INPUT, "--fail-above cannot judge: %s", cause), "%s",
			  hint);
}

struct error *gate_check_run(const char *failure, enum saved_side side)
{
	if (!failure)
		return NULL;
	return error_hint(
		error_new(ERROR_INPUT, "cannot judge: a run %s failed: %s", saved_side_name(side),
			  failure),
		"a run counts only if it ends by itself with status 0; where another status is "
		"normal, wrap the command in a script that accepts it");
}

/* Missing samples matter if they could make up the limit, taken as at least 1% and at most 5%. */
static struct error *check_samples(const struct gate *gate, const struct profile_info *info,
				   struct breakdown_sum kept, enum saved_side which)
{
	const double material = fmin(fmax(gate->limit, 1), 5) / 100;
	const char *side = saved_side_name(which);
	const uint64_t taken = kept.samples + info->dropped;
	scoped(freep) char *cause = NULL;

	if ((double)info->unseen > material * (double)kept.weight) {
		cause = xasprintf(
			"too many of the stacks %s are cut off for the filter to tell which "
			"samples it should keep",
			side);
		return cannot_judge(cause, "record with a larger --stack-size or with --call-graph "
					   "fp, or judge the whole profile");
	}
	if ((double)info->lost > material * (double)taken) {
		cause = xasprintf("%.1f%% of the samples %s were lost",
				  percent_of(info->lost, info->lost + taken), side);
		return cannot_judge(cause, "record at a lower rate (-F)");
	}
	if (kept.weight)
		return NULL;
	cause = xasprintf("there are no samples %s", side);
	return cannot_judge(cause, "check those runs, and any filter");
}

static double unsampled_ns(const struct query *side)
{
	const struct profile_cpu *cpu = &side->info.cpu;

	return query_per_run(side, cpu->user_ns + cpu->system_ns - cpu->covered_ns);
}

/* Work that has moved out of the sampler's sight looks like a gain. The kernel counts in ticks. */
static struct error *check_coverage(const struct gate *gate, const struct query *query)
{
	const struct profile_cpu *before = &query->base->info.cpu;
	const double whole = query_per_run(query->base, before->user_ns + before->system_ns);
	const double growth = unsampled_ns(query) - unsampled_ns(query->base);

	if (whole == 0 || growth <= fmax(whole * fmax(gate->limit, 10) / 100, 10 * NS_PER_MS))
		return NULL;

	scoped(freep) char *cause =
		xasprintf("each run after has %.0f ms more CPU time that was not sampled",
			  growth / NS_PER_MS);

	return cannot_judge(
		cause, "the report's warnings say where it went; 'stat --vs' counts all of it");
}

static struct change_side side_of(const struct stats *runs)
{
	return (struct change_side){runs->count, runs->mean, stats_variance(runs), 0};
}

static struct stats elapsed_of(const struct query *side)
{
	struct stats elapsed = {0};

	for (size_t run = side->first_run; run < side->first_run + side->runs; run++)
		stats_add(&elapsed, (double)profile_run(side->profile, run)->duration_ns);
	return elapsed;
}

struct error *gate_judge_profile(struct gate *gate, const struct query *query)
{
	if (isnan(gate->limit))
		return NULL;

	const struct profile_info *before = &query->base->info, *after = &query->info;
	const struct breakdown_summary summary = breakdown_summarize(query);
	const struct change change = comparison_of_total(query, &summary);
	const struct stats elapsed[] = {elapsed_of(query), elapsed_of(query->base)};
	const bool filtered = before->filter || after->filter;

	TRY(gate_check_run(after->failure, SAVED_AFTER));
	TRY(gate_check_run(before->failure, SAVED_BEFORE));
	if (query->unlike)
		return cannot_judge(query->unlike, "record both sides in the same way");
	TRY(check_samples(gate, before, summary.base.self, SAVED_BEFORE));
	TRY(check_samples(gate, after, summary.now.self, SAVED_AFTER));
	if (!before->period && query->profile->column_count == 1)
		command_warn("the files say neither how often they were sampled nor whether a run "
			     "failed: save profiles as .pb.gz for the gate");
	if (!summary.stacks && filtered)
		command_warn("there are no call stacks, so a filter sees only the function that "
			     "was running: record with -g to include what it calls");
	if (!change.noise_known)
		warn_of_one_run("give --diff BEFORE... --after AFTER...");
	judge(gate, query_event(query), &change);
	/* A filter asks about part of a run, and another tool's duration may mean anything. */
	if (!filtered && before->backend && elapsed[1].least > 0 && elapsed[0].least > 0) {
		const struct change time = change_judge(side_of(&elapsed[1]), side_of(&elapsed[0]),
							CHANGE_FALSE_ALARMS / 2);

		judge(gate, "the elapsed time", &time);
	}
	return gate->failed ? NULL : check_coverage(gate, query);
}

static struct error *judge_counts(struct gate *gate, const struct saved *counts)
{
	size_t rows = 0, judged = 0;
	bool one_run = false, timed = false;

	TRY(gate_check_run(counts->runs[SAVED_AFTER].failure, SAVED_AFTER));
	TRY(gate_check_run(counts->runs[SAVED_BEFORE].failure, SAVED_BEFORE));
	vec_each(row, counts) {
		/* A region's calls are no cost, and its time may be too brief for a single run. */
		if (row->key.kind == SAVED_REGION && !(*row->key.unit && row->change.noise_known))
			continue;

		const bool is_count = row->key.kind != SAVED_REGION && !saved_is_elapsed(&row->key);

		rows += is_count;
		if (!row->judged)
			continue;

		scoped(freep) char *name = saved_describe(&row->key);

		judged += is_count;
		timed |= !is_count;
		one_run |= !row->change.noise_known;
		judge(gate, name, &row->change);
	}
	if (gate->hidden > MOST_HIDDEN)
		command_warn("the noise could hide such growth in %zu more row%s",
			     gate->hidden - MOST_HIDDEN, text_plural(gate->hidden - MOST_HIDDEN));
	if (one_run)
		warn_of_one_run("count with 'stat -r 10 --vs'");
	/* The elapsed time alone does not stand in for the events that were asked for. */
	if (rows ? !judged : !timed)
		return error_hint(
			error_new(ERROR_INPUT, "--fail-above has no row that it can judge"),
			"count the same events in the same way on both sides");
	if (counts->unlike)
		return cannot_judge(counts->unlike, "count the same events in the same way on both "
						    "sides; --ignore leaves a row out");
	return NULL;
}

static bool row_matches(const struct filter_patterns *patterns, const struct saved_key *key)
{
	return filter_matches(patterns, key->name) ||
	       (*key->region && filter_matches(patterns, key->region));
}

static void choose_rows(const struct filter *filter, struct saved *counts)
{
	size_t kept = 0;

	vec_each(row, counts) {
		if ((!filter->focus.len || row_matches(&filter->focus, &row->key)) &&
		    !row_matches(&filter->ignore, &row->key))
			counts->at[kept++] = *row;
		else
			saved_row_free(row);
	}
	counts->len = kept;
	if (!kept)
		saved_warn(counts, "no row passes --focus and --ignore");
}

static void print_text(void *counts, FILE *out)
{
	saved_print_text(counts, out);
}

static void print_json(void *counts, FILE *out)
{
	saved_print_json(counts, out);
}

struct error *gate_report_counts(struct gate *gate, struct saved *counts,
				 const struct filter *filter, bool as_json, struct outfile *file)
{
	bool timed = false;

	vec_each(row, counts)
		timed |= saved_is_elapsed(&row->key);
	if (!timed && !isnan(gate->limit))
		command_warn("neither side has its elapsed time, which 'stat --save' would keep");
	choose_rows(filter, counts);
	saved_settle(counts);
	TRY(outfile_save(file,
			 (struct outfile_printer){as_json ? print_json : print_text, counts}));
	return isnan(gate->limit) ? NULL : judge_counts(gate, counts);
}

int gate_status(const struct gate *gate, struct error *error)
{
	return command_status(error) ?: gate->failed ? STATUS_GREW : 0;
}
