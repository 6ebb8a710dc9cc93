#include "render/profile.h"

#include "render/json.h"

#include <math.h>
#include <sys/param.h>

/* A row takes json-c some 2 KB. */
enum {
	MOST_ADDRESSES = 1000,
	MOST_TASKS = 50000,
};

struct document {
	const struct profile *profile;
	const struct profile_style *style;
	struct tally_summary summary;
	struct tally_ipc ipc;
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
		if (!tally_is_extra(profile, i))
			continue;
		counters = counters ?: json_add_object(object, "counters");
		json_add_uint(counters, profile_text(profile, profile->columns[i].name), values[i]);
	}
	if (document->ipc.known)
		json_add_real(object, "ipc", tally_ipc(document->ipc, values), 3);
}

static void add_sums(const struct document *document, json *object, struct tally_sum self,
		     struct tally_sum total, uint64_t whole)
{
	add_samples(document, object, "self", self.samples);
	add_samples(document, object, "total", total.samples);
	json_add_uint(object, "self_weight", self.weight);
	json_add_uint(object, "total_weight", total.weight);
	json_add_real(object, "self_percent", tally_percent(self.weight, whole), 2);
	json_add_real(object, "total_percent", tally_percent(total.weight, whole), 2);
}

static void add_key(const struct document *document, json *object, enum tally_by by,
		    const struct tally_row *row)
{
	const struct tally_key *key = &row->key;
	const char *module = profile_module_name(document->profile, key->module);

	if (by == BY_MODULE) {
		const struct profile_module *file = profile_module(document->profile, key->module);

		json_add_text(object, "name", module);
		add_text(document, object, "path", file->path);
		add_text(document, object, "build_id", file->build_id);
		return;
	}
	add_text(document, object, "name", key->name);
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

static void add_branch(const struct document *document, json *object, const struct tally_row *row)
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

static void add_list(const struct document *document, const char *name, enum tally_by by,
		     size_t most)
{
	const struct tally_summary *summary = &document->summary;
	scoped(tally_free) struct tally tally =
		tally_profile(document->profile, by, document->style->inlined);
	const bool optional = by == BY_DATA || by == BY_BRANCH;
	json *list = optional && !tally.len ? NULL : json_add_array(document->root, name);
	scoped(freep) char *omitted = xasprintf("%s_omitted", name);

	most = document->style->top ?: most;
	if (tally.len > most)
		json_add_uint(document->root, omitted, tally.len - most);
	for (size_t i = 0; i < MIN(tally.len, most); i++) {
		const struct tally_row *row = &tally.at[i];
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
		json_add_int(object, "change",
			     (int64_t)row->self.weight - (int64_t)row->base_self.weight);
	}
}

static void add_header(const struct document *document)
{
	const struct profile *profile = document->profile;
	const struct profile_info *info = &profile->info;
	json *root = document->root;

	json_add_text(root, "backend", info->backend);
	json_add_text(root, "reason", info->reason);
	json_add_text(root, "command", info->command);
	add_text(document, root, "event", profile->columns[profile->weight].name);
	add_text(document, root, "unit", profile->columns[profile->weight].unit);
	add_samples(document, root, "samples", document->summary.all.samples);
	json_add_uint(root, "weight", document->summary.all.weight);
	json_add_uint(root, "lost", info->lost);
	add_samples(document, root, "cut_stacks", document->summary.cut.samples);
	json_add_real(root, "period", info->period ? (double)info->period : NAN, 0);
	json_add_real(root, "rate", info->rate > 0 ? info->rate : NAN, 1);
	json_add_uint(root, "duration_ns", info->duration_ns);
	json_add_uint(root, "profiles", profile->sources);
	add_counters(document, root, profile->totals[0]);
	if (profile->compared) {
		json *before = json_add_object(root, "before");

		add_samples(document, before, "samples", document->summary.base.samples);
		json_add_uint(before, "weight", document->summary.base.weight);
	}
	json_add_strings(root, "warnings", &info->warnings);
}

void profile_print_json(const struct profile *profile, const struct profile_style *style, FILE *out)
{
	scoped(json_freep) json *root = json_document();
	const struct document document = {profile, style, tally_summarize(profile),
					  tally_find_ipc(profile), root};

	add_header(&document);
	add_list(&document, "functions", BY_FUNCTION, SIZE_MAX);
	add_list(&document, "modules", BY_MODULE, MOST_TASKS);
	add_list(&document, "processes", BY_PROCESS, MOST_TASKS);
	add_list(&document, "threads", BY_THREAD, MOST_TASKS);
	if (style->sort == BY_LINE)
		add_list(&document, "lines", BY_LINE, MOST_ADDRESSES);
	if (!profile->compared) {
		add_list(&document, "data", BY_DATA, MOST_ADDRESSES);
		add_list(&document, "branches", BY_BRANCH, MOST_ADDRESSES);
	}
	json_print(root, out);
}
