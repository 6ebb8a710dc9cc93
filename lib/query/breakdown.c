#include "query/breakdown.h"

#include "base/text.h"

#include <inttypes.h>
#include <math.h>

/* The part of a row's key that a frame gives. */
struct code_key {
	uint32_t name, module, file, line, from, to;
};

struct code_use {
	uint32_t code;      /* INTERN_NONE ends a run */
	uint32_t task, row; /* the latest task that it was met with, and their row plus one */
	uint32_t function;
	bool real;
};

/* A row is one of the tasks with one of the codes. Both are found once, and then go by number. */
struct breakdown_builder {
	const struct query *query;
	unsigned int by;
	bool inlined;
	uint32_t only;          /* if not 0, go by the lines of the functions with this name */
	uint32_t within;        /* if not 0, only by what was inlined in them */
	const uint32_t *region; /* if not NULL, only the samples in the one with this name */
	int count, weight;      /* columns, or -1 */
	struct indexes shown;   /* the columns whose values give a sample a row */
	size_t width;           /* of a row's values */

	struct intern module_names;
	struct indexes namesakes; /* the first module with each name */
	struct intern tasks, codes, pairs, processes;
	uint8_t *parts;    /* from mpi_find_parts(), if the rows are to have them */
	uint32_t *task_of; /* for each label set, its task plus one */
	size_t *first_of;  /* for each location, where its run starts in `runs`, plus one */
	struct {
		VEC(struct code_use);
	} runs; /* the innermost first */
	struct breakdown rows;
};

unsigned int sort_set(const struct sort_keys *keys)
{
	unsigned int set = 0;

	for (const enum breakdown_by *key = keys->at; *key; key++)
		set |= *key;
	return set ?: BY_FUNCTION;
}

static struct profile_label label_of(const struct profile *profile, uint32_t labels,
				     const char *name)
{
	const struct profile_label *label = profile_find_label(profile, labels, name);

	return label ? *label : (struct profile_label){0};
}

static uint64_t number_plus_one(const struct profile *profile, uint32_t labels, const char *name)
{
	const struct profile_label label = label_of(profile, labels, name);

	return label.key && !label.text ? label.number + 1 : 0;
}

struct task_key breakdown_task(const struct query *query, uint32_t labels, unsigned int by)
{
	const struct profile *profile = query->profile;
	const struct query_aliases *aliases = &query->name_aliases;
	/* Two runs never share process IDs, so a comparison goes by names alone. */
	const unsigned int ids = query->base ? 0 : by;

	return (struct task_key){
		by & BY_THREAD ? query_alias(aliases, label_of(profile, labels, LABEL_THREAD).text)
			       : 0,
		by & (BY_PROCESS | BY_COMM)
			? query_alias(aliases, label_of(profile, labels, LABEL_PROCESS).text)
			: 0,
		by & BY_REGION ? label_of(profile, labels, LABEL_REGION).text : 0,
		ids & (BY_THREAD | BY_PROCESS | BY_CPU) ? label_of(profile, labels, LABEL_HOST).text
							: 0,
		ids & (BY_THREAD | BY_PROCESS) ? label_of(profile, labels, LABEL_PID).number : 0,
		ids & BY_THREAD ? label_of(profile, labels, LABEL_TID).number : 0,
		by & BY_RANK ? number_plus_one(profile, labels, LABEL_RANK) : 0,
		by & BY_CPU ? number_plus_one(profile, labels, LABEL_CPU) : 0,
		by & BY_DATA ? label_of(profile, labels, LABEL_DATA_NAME).text : 0,
		by & BY_DATA ? label_of(profile, labels, LABEL_DATA_FILE).text : 0,
		by & BY_DATA ? label_of(profile, labels, LABEL_DATA).number : 0,
	};
}

char *breakdown_task_name(const struct profile *profile, const struct task_key *task,
			  enum breakdown_by by)
{
	const uint64_t number = by == BY_RANK ? task->rank : task->cpu;
	const uint32_t name = by == BY_THREAD   ? task->thread
			      : by == BY_REGION ? task->region
						: task->process;

	if (by == BY_DATA)
		return task->data ? xstrdup(profile_text(profile, task->data))
				  : xasprintf("0x%" PRIx64, task->data_address);
	if (by == BY_RANK || by == BY_CPU)
		return number ? xasprintf("%" PRIu64, number - 1)
			      : xstrdup(by == BY_RANK ? "[no rank]" : "[unknown]");
	return xstrdup(name              ? profile_text(profile, name)
		       : by == BY_REGION ? "[no region]"
					 : "[unknown]");
}

bool breakdown_is_cut(const struct profile *profile, uint32_t number)
{
	const struct profile_location *location = profile_location(profile, number);
	const uint32_t name = profile_function(profile, location->lines[0].function)->name;

	return !location->module && text_equal(profile_text(profile, name), PROFILE_CUT);
}

/* Modules go by file name, so that two builds, or two hosts' copies, share their rows. */
static uint32_t first_namesake(struct breakdown_builder *builder, uint32_t own)
{
	const uint32_t module = query_alias(&builder->query->module_aliases, own);
	const char *name = profile_module_name(builder->query->profile, module);
	const uint32_t number = intern_add_text(&builder->module_names, name);

	if (number == builder->namesakes.len)
		vec_push(&builder->namesakes, module);
	return (uint32_t)builder->namesakes.at[number];
}

static struct code_use use_code(struct breakdown_builder *builder, struct code_key key,
				uint32_t function, bool real)
{
	return (struct code_use){intern_add(&builder->codes, &key, sizeof(key)),
				 .function = function, .real = real};
}

static void add_run(struct breakdown_builder *builder, uint32_t number)
{
	const struct profile *profile = builder->query->profile;
	const struct profile_location *location = profile_location(profile, number);
	const bool by_line = builder->by & BY_LINE;
	const uint32_t last = location->count - 1;
	const uint32_t module = first_namesake(builder, location->module);

	if (builder->within &&
	    (!last || profile_real_function(profile, location)->name != builder->within))
		return;
	for (uint32_t i = by_line || builder->inlined ? 0 : last; i <= last; i++) {
		const struct profile_line *line = &location->lines[i];
		const struct profile_function *function = profile_function(profile, line->function);
		struct code_key key = {.module = module};

		if (builder->only && function->name != builder->only)
			continue;
		if (builder->by & (BY_FUNCTION | BY_LINE))
			key.name = function->name;
		if (by_line) {
			key.file = function->file;
			key.line = line->line;
		}
		vec_push(&builder->runs, use_code(builder, key, line->function, i == last));
	}
}

static struct code_use *location_codes(struct breakdown_builder *builder, uint32_t location)
{
	if (!builder->first_of[location]) {
		builder->first_of[location] = builder->runs.len + 1;
		if (!breakdown_is_cut(builder->query->profile, location))
			add_run(builder, location);
		vec_push(&builder->runs, {.code = INTERN_NONE});
	}
	return &builder->runs.at[builder->first_of[location] - 1];
}

/* INTERN_NONE if the samples with those labels are left out. */
static uint32_t find_task(struct breakdown_builder *builder, uint32_t labels)
{
	if (!builder->task_of[labels]) {
		const struct task_key task = breakdown_task(builder->query, labels, builder->by);

		if ((builder->by & BY_DATA && !task.data && !task.data_address) ||
		    (builder->region &&
		     label_of(builder->query->profile, labels, LABEL_REGION).text !=
			     *builder->region))
			return INTERN_NONE;
		builder->task_of[labels] = intern_add(&builder->tasks, &task, sizeof(task)) + 1;
	}
	return builder->task_of[labels] - 1;
}

static uint64_t *row_values(const struct query *query, const struct breakdown_row *row,
			    bool in_base, bool total)
{
	return row->values + (2U * in_base + total) * query->profile->column_count;
}

static struct breakdown_row *find_row(struct breakdown_builder *builder, uint32_t task,
				      struct code_use *use)
{
	if (use->row && use->task == task)
		return &builder->rows.at[use->row - 1];

	const uint32_t pair[] = {task, use->code};
	const uint32_t row = intern_add(&builder->pairs, pair, sizeof(pair));
	const struct code_key *code = builder->codes.keys.at[use->code].bytes;

	if (row == builder->rows.len)
		vec_push(&builder->rows,
			 {.key = {code->name, code->module, code->file, code->line, code->from,
				  code->to,
				  *(const struct task_key *)builder->tasks.keys.at[task].bytes},
			  .values = xcalloc(builder->width, sizeof(uint64_t)),
			  .function = use->function});
	use->task = task;
	use->row = row + 1;
	builder->rows.at[row].real |= use->real;
	builder->rows.at[row].fine = builder->by & (BY_LINE | BY_DATA) ||
				     (builder->by & BY_FUNCTION && !builder->rows.at[row].real);
	return &builder->rows.at[row];
}

static void add_sum(struct breakdown_sum *sum, struct breakdown_sum more)
{
	sum->samples += more.samples;
	sum->weight += more.weight;
}

static void add_self(struct breakdown_figures *figures, const struct query_sample *sample,
		     struct breakdown_sum sum)
{
	struct breakdown_runs *runs = &figures->runs;

	add_sum(&figures->self, sum);
	if (runs->run != sample->key->run)
		*runs = (struct breakdown_runs){.squares = runs->squares, .run = sample->key->run};
	runs->squares += (2 * runs->latest + (double)sum.weight) * (double)sum.weight;
	runs->latest += (double)sum.weight;
}

static struct breakdown_sum sum_of(const struct query_sample *sample, int count, int weight)
{
	return (struct breakdown_sum){count < 0 ? 0 : sample->values[count],
				      weight < 0 ? 0 : sample->values[weight]};
}

static void credit(const struct breakdown_builder *builder, struct breakdown_row *row,
		   const struct query_sample *sample, bool in_base, bool self)
{
	const struct query *query = builder->query;
	const struct breakdown_sum sum = sum_of(sample, builder->count, builder->weight);
	struct breakdown_figures *figures = in_base ? &row->base : &row->now;

	if (row->seen_in != sample)
		add_sum(&figures->total, sum);
	if (row->seen_in != sample && query->metrics.len)
		query_add_values(query, row_values(query, row, in_base, true), sample->values);
	row->seen_in = sample;
	if (!self)
		return;
	add_self(figures, sample, sum);
	if (!in_base || query->metrics.len)
		query_add_values(query, row_values(query, row, in_base, false), sample->values);
	if (builder->parts)
		row->parts[mpi_part_of(builder->parts, sample->key)] += sum.weight;
	if (builder->by & BY_PROCESS && !row->command && !query->base) {
		row->command = label_of(query->profile, sample->key->labels, LABEL_COMMAND).text;
		row->rank = number_plus_one(query->profile, sample->key->labels, LABEL_RANK);
	}
}

static bool is_new_process(struct breakdown_builder *builder, uint32_t labels)
{
	const struct task_key task = breakdown_task(builder->query, labels, BY_PROCESS);
	const size_t known = builder->processes.keys.len;

	return task.pid && intern_add(&builder->processes, &task, sizeof(task)) == known;
}

static void credit_sample(struct breakdown_builder *builder, const struct query_sample *sample,
			  bool in_base)
{
	const struct profile_sample *key = sample->key;
	const bool new_labels = !builder->task_of[key->labels];
	const uint32_t task = find_task(builder, key->labels);

	if (task == INTERN_NONE || (builder->by == BY_BRANCH && key->depth != 2))
		return;
	if (!(builder->by & BY_CODE)) {
		struct code_use use = use_code(
			builder,
			builder->by == BY_BRANCH ? (struct code_key){.to = key->locations[0],
								     .from = key->locations[1]}
						 : (struct code_key){0},
			0, false);
		struct breakdown_row *row = find_row(builder, task, &use);

		credit(builder, row, sample, in_base, true);
		if (builder->by == BY_COMM && new_labels)
			row->processes += is_new_process(builder, key->labels);
		return;
	}
	for (size_t depth = 0; depth < (builder->by & BY_DATA ? 1 : key->depth); depth++) {
		struct code_use *uses = location_codes(builder, key->locations[depth]);

		for (size_t i = 0; uses[i].code != INTERN_NONE; i++)
			credit(builder, find_row(builder, task, &uses[i]), sample, in_base,
			       !depth && !i);
	}
}

static bool is_shown(const struct breakdown_builder *builder, const struct query_sample *sample)
{
	vec_each(column, &builder->shown) {
		if (sample->values[*column])
			return true;
	}
	return false;
}

/* A row may have only another event's samples. */
static void choose_columns(struct breakdown_builder *builder)
{
	const struct query *query = builder->query;
	const bool branches = builder->by == BY_BRANCH;

	builder->count =
		branches ? profile_find_column(query->profile, COLUMN_MISPREDICTED) : query->count;
	builder->weight = branches ? profile_find_column(query->profile, COLUMN_BRANCHES)
				   : (int)query->weight;
	for (int i = 0; i < (int)query->profile->column_count; i++) {
		if (i == builder->count || i == builder->weight ||
		    (!branches && (!query->base || query->metrics.len) &&
		     query_is_extra(query, (size_t)i)))
			vec_push(&builder->shown, (size_t)i);
	}
	builder->width = query->profile->column_count * (!query->metrics.len ? 1
							 : query->base       ? 4
									     : 2);
}

static double distance(const struct query *query, uint64_t after, uint64_t before)
{
	return fabs(query_change(query, before, after));
}

static int compare_texts(const struct query *query, uint32_t a, uint32_t b)
{
	return a == b ? 0
		      : strcmp(profile_text(query->profile, a), profile_text(query->profile, b));
}

static uint64_t own_weight(const struct breakdown_row *row)
{
	return (row->rank || row->key.task.rank) && breakdown_is_parted(row) ? row->parts[PART_OWN]
									     : row->now.self.weight;
}

/* Outside a comparison the base is 0, and the distance from it is the weight. */
static int compare_rows(const void *left, const void *right, void *query)
{
	const struct breakdown_row *a = left;
	const struct breakdown_row *b = right;

	return COMPARE(b->cause, a->cause) ?: COMPARE(distance(query, own_weight(b), b->base.self.weight),
		       distance(query, own_weight(a), a->base.self.weight))
		       ?: COMPARE(distance(query, b->now.total.weight, b->base.total.weight),
				  distance(query, a->now.total.weight, a->base.total.weight))
		       ?: compare_texts(query, a->key.name, b->key.name)
		       ?: compare_texts(query, a->key.task.thread, b->key.task.thread)
		       ?: compare_texts(query, a->key.task.process, b->key.task.process)
		       ?: compare_texts(query, a->key.task.region, b->key.task.region)
		       ?: COMPARE(a->key.line, b->key.line)
		       ?: compare_texts(query, a->key.task.data, b->key.task.data)
		       ?: COMPARE(a->key.task.rank, b->key.task.rank)
		       ?: COMPARE(a->key.task.cpu, b->key.task.cpu)
		       ?: memcmp(&a->key, &b->key, sizeof(a->key));
}

static double own_cause(const struct query *query, const struct query_metric *metric,
			const struct breakdown_row *row, bool in_base)
{
	const double cause = estimate_cause(metric, breakdown_sums(query, row, in_base, false));

	return isfinite(cause) ? cause : 0;
}

void breakdown_rank(const struct query *query, const struct query_metric *metric,
		    struct breakdown *rows)
{
	for (size_t i = 0; metric && i < rows->len; i++) {
		struct breakdown_row *row = &rows->at[i];

		row->cause = own_cause(query, metric, row, false);
		if (query->base)
			row->cause = fabs(row->cause - own_cause(query, metric, row, true));
	}
	if (rows->len)
		qsort_r(rows->at, rows->len, sizeof(*rows->at), compare_rows, (void *)query);
}

static struct breakdown run(struct breakdown_builder *builder)
{
	const struct query *query = builder->query;
	const struct profile *profile = query->profile;

	choose_columns(builder);
	if (builder->by & (BY_RANK | BY_PROCESS) && !(builder->by & (BY_CODE | BY_DATA)) &&
	    !query->base)
		builder->parts = mpi_find_parts(profile);
	builder->first_of = xcalloc(profile->locations.keys.len + 1, sizeof(*builder->first_of));
	builder->task_of = xcalloc(profile->label_sets.keys.len, sizeof(*builder->task_of));
	query_each_side(side, query) {
		vec_each(sample, side) {
			if (is_shown(builder, sample))
				credit_sample(builder, sample, side != query);
		}
	}
	free(builder->first_of);
	free(builder->task_of);
	free(builder->parts);
	vec_free(&builder->runs);
	vec_free(&builder->shown);
	vec_free(&builder->namesakes);
	intern_free(&builder->module_names);
	intern_free(&builder->tasks);
	intern_free(&builder->codes);
	intern_free(&builder->pairs);
	intern_free(&builder->processes);
	breakdown_rank(query, builder->by == BY_BRANCH ? NULL : query->ranking, &builder->rows);
	return builder->rows;
}

struct breakdown breakdown_make(const struct query *query, unsigned int by, bool inlined)
{
	return run(&(struct breakdown_builder){.query = query, .by = by, .inlined = inlined});
}

struct breakdown breakdown_in_region(const struct query *query, uint32_t name, bool inlined)
{
	return run(&(struct breakdown_builder){query, BY_FUNCTION, inlined, .region = &name});
}

struct breakdown breakdown_function_lines(const struct query *query, uint32_t name)
{
	return run(&(struct breakdown_builder){.query = query, .by = BY_LINE, .only = name});
}

struct breakdown breakdown_inlined_in(const struct query *query, uint32_t name)
{
	return run(&(struct breakdown_builder){.query = query, .by = BY_LINE, .within = name});
}

void breakdown_free(struct breakdown *breakdown)
{
	vec_each(row, breakdown)
		free(row->values);
	vec_free(breakdown);
}

struct breakdown_summary breakdown_summarize(const struct query *query)
{
	struct breakdown_summary summary = {.counted = query->count >= 0};

	query_each_side(side, query) {
		vec_each(sample, side) {
			const struct profile_sample *key = sample->key;
			const struct breakdown_sum sum =
				sum_of(sample, query->count, (int)query->weight);

			add_self(side == query ? &summary.now : &summary.base, sample, sum);
			summary.stacks |= key->depth > 1 && (sum.samples || sum.weight);
			if (side == query &&
			    breakdown_is_cut(query->profile, key->locations[key->depth - 1]))
				add_sum(&summary.cut, sum);
		}
	}
	return summary;
}

struct sample_sums breakdown_sums(const struct query *query, const struct breakdown_row *row,
				  bool in_base, bool total)
{
	return (struct sample_sums){in_base ? query->base : query,
				    row_values(query, row, in_base, total), row->fine,
				    row->key.task.data || row->key.task.data_address};
}
