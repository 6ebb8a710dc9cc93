#include "render/profile_words.h"

#include "profile/shown.h"
#include "query/cause.h"
#include "query/comparison.h"
#include "render/change_words.h"
#include "render/metrics_json.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

/* A row takes json-c some 2 KB. */
enum {
	MOST_ADDRESSES = 1000,
	MOST_TASKS = 50000,
	MOST_FUNCTIONS = 1 << 18,
};

struct document {
	const struct query *query;
	const struct profile_style *style;
	struct breakdown_summary summary;
	json *root;
	double all_caused; /* of the metric that ranks the rows */
};

/* Text 0 is null. */
static void add_text(const struct document *document, json *object, const char *key, uint64_t text)
{
	json_add_text(object, key,
		      text ? profile_text(document->query->profile, (uint32_t)text) : NULL);
}

static void add_samples(const struct document *document, json *object, const char *key,
			uint64_t samples)
{
	if (document->summary.counted)
		json_add_uint(object, key, samples);
	else
		json_add_text(object, key, NULL);
}

static void add_sums(const struct document *document, json *object,
		     const struct breakdown_figures *figures, uint64_t whole)
{
	add_samples(document, object, "self", figures->self.samples);
	add_samples(document, object, "total", figures->total.samples);
	json_add_uint(object, "self_weight", figures->self.weight);
	json_add_uint(object, "total_weight", figures->total.weight);
	json_add_real(object, "self_percent", percent_of(figures->self.weight, whole), 2);
	json_add_real(object, "total_percent", percent_of(figures->total.weight, whole), 2);
}

static void add_code(const struct document *document, json *object, unsigned int by,
		     const struct breakdown_row *row)
{
	const struct breakdown_key *key = &row->key;
	const struct profile *profile = document->query->profile;
	const char *module = profile_module_name(profile, key->module);

	if (!(by & (BY_FUNCTION | BY_LINE))) {
		json_add_text(object, "name", module);
		add_text(document, object, "path", profile_module(profile, key->module)->path);
		add_text(document, object, "build_id",
			 profile_module(profile, key->module)->build_id);
		return;
	}

	const struct profile_function *function = profile_function(profile, row->function);
	const bool in_python = profile_is_python(profile, key->module);

	/* Python's functions always have their files beside them, so their names need none. */
	add_text(document, object, "name", in_python ? shown_bare(function) : key->name);
	json_add_text(object, "module", module);
	if (by & BY_LINE) {
		add_text(document, object, "file", key->file);
		json_add_uint(object, "line", key->line);
	} else if (in_python || function->bare) {
		add_text(document, object, "file", function->home ?: function->file);
	}
	if (!row->real)
		json_add_bool(object, "inlined", true);
}

static void add_number(json *object, const char *key, uint64_t plus_one)
{
	if (plus_one)
		json_add_uint(object, key, plus_one - 1);
	else
		json_add_text(object, key, NULL);
}

/* Beside a function, the keys `name`, `module` and `path` belong to the function. */
static void add_data(const struct document *document, json *object, unsigned int by,
		     const struct task_key *task)
{
	const char *path = profile_text(document->query->profile, task->data_file);

	if (task->data)
		add_text(document, object, by == BY_DATA ? "name" : "data", task->data);
	else
		json_add_hex(object, "address", task->data_address);
	if (task->data && by == BY_DATA) {
		json_add_text(object, "module", *path ? basename(path) : NULL);
		add_text(document, object, "path", task->data_file);
	}
}

/* In a list by one key, its text is the row's `name`. */
static void add_task(const struct document *document, json *object, unsigned int by,
		     const struct breakdown_row *row)
{
	const struct task_key *task = &row->key.task;

	if (by & BY_THREAD)
		add_text(document, object, by == BY_THREAD ? "name" : "thread", task->thread);
	if (by & (BY_PROCESS | BY_COMM))
		add_text(document, object, by == BY_PROCESS || by == BY_COMM ? "name" : "comm",
			 task->process);
	if (by & BY_REGION)
		add_text(document, object, by == BY_REGION ? "name" : "region", task->region);
	if (by == BY_RANK || by == BY_CPU) {
		scoped(freep) char *name = breakdown_task_name(document->query->profile, task, by);

		json_add_text(object, "name", task->rank || task->cpu ? name : NULL);
	}
	if (by & (BY_THREAD | BY_PROCESS | BY_CPU))
		add_text(document, object, "host", task->host);
	if (by & (BY_THREAD | BY_PROCESS))
		json_add_uint(object, "pid", task->pid);
	if (by & BY_THREAD)
		json_add_uint(object, "tid", task->tid);
	if (by & BY_PROCESS)
		add_text(document, object, "command", row->command);
	if (by & BY_RANK || row->rank)
		add_number(object, "rank", task->rank ?: row->rank);
	if (row->processes)
		json_add_uint(object, "processes", row->processes);
	if (by & BY_CPU)
		add_number(object, "cpu", task->cpu);
	if (by & BY_DATA)
		add_data(document, object, by, task);
}

static void add_branch(const struct document *document, json *object,
		       const struct breakdown_row *row)
{
	const uint32_t ends[] = {row->key.from, row->key.to};

	for (size_t i = 0; i < ARRAY_LEN(ends); i++) {
		const struct profile *profile = document->query->profile;
		const struct profile_location *location = profile_location(profile, ends[i]);
		json *end = json_add_object(object, i ? "to" : "from");

		add_text(document, end, "name", profile_real_function(profile, location)->name);
		json_add_text(end, "module", profile_module_name(profile, location->module));
		json_add_hex(end, "offset", location->offset);
	}
	json_add_uint(object, "count", row->now.self.weight);
	json_add_uint(object, "mispredicted", row->now.self.samples);
}

static void add_change(const struct document *document, json *object,
		       const struct breakdown_row *row)
{
	const struct query *query = document->query;
	json *before = json_add_object(object, "before");

	add_sums(document, before, &row->base, document->summary.base.self.weight);
	if (query->metrics.len) {
		const struct sample_sums earlier = breakdown_sums(query, row, true, false);

		metrics_json_add_as(query, earlier, "metrics", before);
		metrics_json_add_changed(query, earlier, breakdown_sums(query, row, false, false),
					 object);
	}
	json_add_real(object, "change",
		      query_change(query, row->base.self.weight, row->now.self.weight), 0);
	if (comparison_has_runs(query)) {
		const struct change change = comparison_of_row(query, &document->summary, row);

		change_add_json(&change, object);
	}
}

/* An `optional` list is left out if the profile has nothing of the kind. */
static void add_list(const struct document *document, const char *name, unsigned int by,
		     size_t most, bool optional)
{
	const struct query *query = document->query;
	scoped(breakdown_free) struct breakdown rows =
		breakdown_make(query, by, document->style->inlined && !(by & BY_DATA));

	if (optional && (!rows.len || (rows.len == 1 && by & BY_TASK &&
				       !rows.at[0].key.task.region && !rows.at[0].key.task.rank)))
		return;

	json *list = json_add_array(document->root, name);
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
		if (by & BY_CODE)
			add_code(document, object, by, row);
		add_task(document, object, by, row);
		add_sums(document, object, &row->now, document->summary.now.self.weight);
		if (breakdown_is_parted(row))
			profile_add_parts(row->parts, object);
		metrics_json_add(query, breakdown_sums(query, row, false, false), object);
		if (by & BY_CODE && !(by & BY_DATA) && document->summary.stacks)
			metrics_json_add_as(query, breakdown_sums(query, row, false, true),
					    "total_metrics", object);
		if (query->ranking && !query->base)
			json_add_real(object, "owns_percent",
				      cause_percent(row->cause, document->all_caused), 2);
		if (query->base)
			add_change(document, object, row);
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
	const struct query *query = document->query;
	json *before = json_add_object(document->root, "before");

	add_samples(document, before, "samples", document->summary.base.self.samples);
	json_add_uint(before, "weight", document->summary.base.self.weight);
	add_times(before, &query->base->info);
	metrics_json_add_as(query, sums_of_all(query->base), "metrics", before);
	metrics_json_add_changed(query, sums_of_all(query->base), sums_of_all(query),
				 document->root);
	if (!comparison_has_runs(query))
		return;

	const struct change change = comparison_of_total(query, &document->summary);

	json_add_uint(before, "runs", query->base->runs);
	json_add_uint(document->root, "runs", query->runs);
	json_add_real(document->root, "change", change_amount(&change), 0);
	change_add_json(&change, document->root);
}

static void add_header(const struct document *document)
{
	const struct query *query = document->query;
	const struct profile_info *info = &query->info;
	json *root = document->root;

	json_add_text(root, "backend", info->backend);
	json_add_text(root, "reason", info->reason);
	json_add_text(root, "command", info->command);
	json_add_text(root, "filter", info->filter);
	json_add_text(root, "failure", info->failure);
	add_text(document, root, "event", query->profile->columns[query->weight].name);
	add_text(document, root, "unit", query->profile->columns[query->weight].unit);
	add_samples(document, root, "samples", document->summary.now.self.samples);
	json_add_uint(root, "weight", document->summary.now.self.weight);
	json_add_uint(root, "lost", info->lost);
	add_samples(document, root, "cut_stacks", document->summary.cut.samples);
	json_add_real(root, "period", info->period ? (double)info->period : NAN, 0);
	json_add_real(root, "rate", info->rate > 0 ? info->rate : NAN, 1);
	json_add_uint(root, "duration_ns", info->duration_ns);
	add_times(root, info);
	json_add_uint(root, "profiles", info->sources);
	metrics_json_add(query, sums_of_all(query), root);
	metrics_json_describe(query, root);
	if (query->ranking)
		json_add_text(root, "ranked_by", query->ranking->stored->name);
	if (query->base)
		add_comparison(document);

	json *warnings = json_add_array(root, "warnings");

	vec_each(warning, &info->warnings)
		json_add_text(warnings, NULL, warning->text);
}

/* Its rows are weighed by an event that has addresses. */
static void add_data_list(const struct document *whole)
{
	const int event = measures_data_event(whole->query->profile, whole->query->weight);
	struct query query = *whole->query;

	if (event < 0)
		return;
	query.weight = (size_t)event;
	query.count = query_count_column(query.profile, query.weight);

	const struct document document = {&query, whole->style, breakdown_summarize(&query),
					  whole->root, whole->all_caused};

	json_add_text(whole->root, "data_event", profile_column_name(query.profile, query.weight));
	add_list(&document, "data",
		 profile_names_data(query.profile) ? BY_DATA : BY_DATA | BY_FUNCTION,
		 MOST_ADDRESSES, true);
}

void profile_print_json(const struct query *query, const struct profile_style *style, FILE *out)
{
	scoped(json_freep) json *root = json_document();
	const struct document document = {query, style, breakdown_summarize(query), root,
					  query->ranking ? cause_of_all(query, query->ranking) : 0};
	const unsigned int sort = sort_set(&style->sort);

	add_header(&document);
	add_list(&document, "functions", BY_FUNCTION, MOST_FUNCTIONS, false);
	add_list(&document, "modules", BY_MODULE, MOST_TASKS, false);
	add_list(&document, "commands", BY_COMM, MOST_TASKS, false);
	add_list(&document, "processes", BY_PROCESS, MOST_TASKS, false);
	add_list(&document, "threads", BY_THREAD, MOST_TASKS, false);
	add_list(&document, "regions", BY_REGION, MOST_TASKS, true);
	add_list(&document, "ranks", BY_RANK, MOST_TASKS, !(sort & BY_RANK));
	profile_add_ranks(query, root);
	if (sort & BY_CPU)
		add_list(&document, "cpus", BY_CPU, MOST_TASKS, false);
	if (sort & BY_LINE)
		add_list(&document, "lines", BY_LINE, MOST_ADDRESSES, false);
	if (style->sort.at[1])
		add_list(&document, "rows", sort, MOST_TASKS, false);
	if (!query->base) {
		add_data_list(&document);
		add_list(&document, "branches", BY_BRANCH, MOST_ADDRESSES, true);
	}
	if (waits_apply(query))
		profile_add_waits(query, style, root);
	if (!query->base && query_has_timeline(query))
		profile_add_timeline(query, style, root);
	if (style->annotation)
		profile_add_annotation(query, style->annotation, root);
	json_print(root, out);
}
