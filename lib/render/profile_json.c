#include "render/profile_words.h"

#include "profile/comparison.h"
#include "render/change_words.h"

#include <math.h>
#include <sys/param.h>

/* A row takes json-c some 2 KB. */
enum {
	MOST_ADDRESSES = 1000,
	MOST_TASKS = 50000,
	MOST_FUNCTIONS = 1 << 18,
};

struct document {
	const struct profile *profile;
	const struct profile_style *style;
	struct breakdown_summary summary;
	struct breakdown_ipc ipc;
	json *root;
};

/* Text 0 is null. */
static void add_text(const struct document *document, json *object, const char *key, uint64_t text)
{
	json_add_text(object, key, text ? profile_text(document->profile, (uint32_t)text) : NULL);
}

static void add_samples(const struct document *document, json *object, const char *key,
			uint64_t samples)
{
	if (document->summary.counted)
		json_add_uint(object, key, samples);
	else
		json_add_text(object, key, NULL);
}

static void add_counters(const struct document *document, json *object, const uint64_t *values)
{
	const struct profile *profile = document->profile;
	json *counters = NULL;

	for (size_t i = 0; i < profile->column_count; i++) {
		if (!breakdown_is_extra(profile, i))
			continue;
		counters = counters ?: json_add_object(object, "counters");
		json_add_int(counters, profile_text(profile, profile->columns[i].name),
			     (int64_t)values[i]);
	}
	if (document->ipc.known)
		json_add_real(object, "ipc", breakdown_ipc(document->ipc, values), 3);
}

static void add_sums(const struct document *document, json *object, struct breakdown_sum self,
		     struct breakdown_sum total, uint64_t whole)
{
	add_samples(document, object, "self", self.samples);
	add_samples(document, object, "total", total.samples);
	json_add_uint(object, "self_weight", self.weight);
	json_add_uint(object, "total_weight", total.weight);
	json_add_real(object, "self_percent", percent_of(self.weight, whole), 2);
	json_add_real(object, "total_percent", percent_of(total.weight, whole), 2);
}

static void add_key(const struct document *document, json *object, enum breakdown_by by,
		    const struct breakdown_row *row)
{
	const struct breakdown_key *key = &row->key;
	const char *module = profile_module_name(document->profile, key->module);

	if (by == BY_MODULE) {
		const struct profile_module *file = profile_module(document->profile, key->module);

		json_add_text(object, "name", module);
		add_text(document, object, "path", file->path);
		add_text(document, object, "build_id", file->build_id);
		return;
	}
	add_text(document, object, "name", key->name);
	if (by == BY_REGION)
		return;
	if (by == BY_THREAD || by == BY_PROCESS) {
		add_text(document, object, "host", key->host);
		json_add_uint(object, "pid", key->pid);
	} else {
		json_add_text(object, "module", module);
	}
	if (by == BY_THREAD)
		json_add_uint(object, "tid", key->tid);
	if (by == BY_DATA)
		json_add_hex(object, "address", key->address);
	if (by == BY_LINE) {
		add_text(document, object, "file", key->file);
		json_add_uint(object, "line", key->line);
	}
	if (by <= BY_LINE && !row->real)
		json_add_bool(object, "inlined", true);
}

static void add_branch(const struct document *document, json *object,
		       const struct breakdown_row *row)
{
	const uint32_t ends[] = {row->key.from, row->key.to};

	for (size_t i = 0; i < ARRAY_LEN(ends); i++) {
		const struct profile *profile = document->profile;
		const struct profile_location *location = profile_location(profile, ends[i]);
		json *end = json_add_object(object, i ? "to" : "from");

		add_text(document, end, "name", profile_real_function(profile, location)->name);
		json_add_text(end, "module", profile_module_name(profile, location->module));
		json_add_hex(end, "offset", location->offset);
	}
	json_add_uint(object, "count", row->self.weight);
	json_add_uint(object, "mispredicted", row->self.samples);
}

static void add_list(const struct document *document, const char *name, enum breakdown_by by,
		     size_t most)
{
	const struct breakdown_summary *summary = &document->summary;
	scoped(breakdown_free) struct breakdown rows =
		breakdown_make(document->profile, by, document->style->inlined);
	const bool optional = by == BY_DATA || by == BY_BRANCH || by == BY_REGION;

	if (by == BY_REGION && rows.len == 1 && !rows.at[0].key.name)
		return;

	json *list = optional && !rows.len ? NULL : json_add_array(document->root, name);
	scoped(freep) char *omitted = xasprintf("%s_omitted", name);

	most = document->style->top ?: most;
	if (rows.len > most)
		json_add_uint(document->root, omitted, rows.len - most);
	for (size_t i = 0; i < MIN(rows.len, most); i++) {
		const struct breakdown_row *row = &rows.at[i];
		json *object = json_add_object(list, NULL);

		if (by == BY_BRANCH) {
			add_branch(document, object, row);
			continue;
		}
		add_key(document, object, by, row);
		add_sums(document, object, row->self, row->total, summary->all.weight);
		add_counters(document, object, row->values);
		if (!document->profile->compared)
			continue;
		add_sums(document, json_add_object(object, "before"), row->base_self,
			 row->base_total, summary->base.weight);
		json_add_real(
			object, "change",
			profile_change(document->profile, row->base_self.weight, row->self.weight),
			0);
		if (comparison_has_runs(document->profile)) {
			const struct change change =
				comparison_of_row(document->profile, summary, row);

			change_add_json(&change, object);
		}
	}
}

static void add_times(json *object, const struct profile_info *info)
{
	const bool known = profile_has_cpu(info);

	json_add_real(object, "wall_ns", info->duration_ns ? (double)info->duration_ns : NAN, 0);
	json_add_real(object, "user_ns", known ? (double)info->cpu.user_ns : NAN, 0);
	json_add_real(object, "system_ns", known ? (double)info->cpu.system_ns : NAN, 0);
	json_add_real(object, "covered", known ? profile_covered(info) : NAN, 3);
}

static void add_comparison(const struct document *document)
{
	const struct profile *profile = document->profile;
	json *before = json_add_object(document->root, "before");

	add_samples(document, before, "samples", document->summary.base.samples);
	json_add_uint(before, "weight", document->summary.base.weight);
	add_times(before, &profile->base_info);
	if (!comparison_has_runs(profile))
		return;

	const struct change change = comparison_of_total(profile, &document->summary);

	json_add_uint(before, "runs", profile->runs[1]);
	json_add_uint(document->root, "runs", profile->runs[0]);
	json_add_real(document->root, "change", change_amount(&change), 0);
	change_add_json(&change, document->root);
}

static void add_header(const struct document *document)
{
	const struct profile *profile = document->profile;
	const struct profile_info *info = &profile->info;
	json *root = document->root;

	json_add_text(root, "backend", info->backend);
	json_add_text(root, "reason", info->reason);
	json_add_text(root, "command", info->command);
	json_add_text(root, "filter", info->filter);
	json_add_text(root, "failure", info->failure);
	add_text(document, root, "event", profile->columns[profile->weight].name);
	add_text(document, root, "unit", profile->columns[profile->weight].unit);
	add_samples(document, root, "samples", document->summary.all.samples);
	json_add_uint(root, "weight", document->summary.all.weight);
	json_add_uint(root, "lost", info->lost);
	add_samples(document, root, "cut_stacks", document->summary.cut.samples);
	json_add_real(root, "period", info->period ? (double)info->period : NAN, 0);
	json_add_real(root, "rate", info->rate > 0 ? info->rate : NAN, 1);
	json_add_uint(root, "duration_ns", info->duration_ns);
	add_times(root, info);
	json_add_uint(root, "profiles", profile->sources);
	add_counters(document, root, profile->totals[0]);
	if (profile->compared)
		add_comparison(document);
	json_add_strings(root, "warnings", &info->warnings);
}

void profile_print_json(const struct profile *profile, const struct profile_style *style, FILE *out)
{
	scoped(json_freep) json *root = json_document();
	const struct document document = {profile, style, breakdown_summarize(profile),
					  breakdown_find_ipc(profile), root};

	add_header(&document);
	add_list(&document, "functions", BY_FUNCTION, MOST_FUNCTIONS);
	add_list(&document, "modules", BY_MODULE, MOST_TASKS);
	add_list(&document, "processes", BY_PROCESS, MOST_TASKS);
	add_list(&document, "threads", BY_THREAD, MOST_TASKS);
	add_list(&document, "regions", BY_REGION, MOST_TASKS);
	if (style->sort == BY_LINE)
		add_list(&document, "lines", BY_LINE, MOST_ADDRESSES);
	if (!profile->compared) {
		add_list(&document, "data", BY_DATA, MOST_ADDRESSES);
		add_list(&document, "branches", BY_BRANCH, MOST_ADDRESSES);
	}
	if (!profile->compared && profile_has_timeline(profile))
		profile_add_timeline(profile, style, root);
	if (style->annotation)
		profile_add_annotation(profile, style->annotation, root);
	json_print(root, out);
}
