#include "query/breakdown.h"

#include "base/text.h"
#include "query/codes.h"

#include <inttypes.h>
#include <math.h>

/* The latest task that a code was met with, and their row plus one. */
struct code_use {
	uint32_t task, row;
};

/* A row is one of the tasks with one of the codes. Both are found once, and then go by number. */
struct breakdown_builder {
	struct codes codes;
	const uint32_t *region; /* if not NULL, only the samples in the one with this name */
	const struct breakdown_key *around; /* if not NULL, a row's task is its relation to this */
	bool by_total;                      /* the rows are ranked by their totals */
	uint32_t centre;                    /* the code of `around` */
	int count, weight;                  /* columns, or -1 */
	struct indexes shown;               /* the columns whose values give a sample a row */
	size_t width;                       /* of a row's values */
	bool keeps_all;                     /* those include the totals, and any base's */

	struct intern tasks, pairs, processes;
	uint8_t *parts;    /* from mpi_find_parts(), if the rows are to have them */
	uint32_t *task_of; /* for each label set, its task plus one */
	struct {
		VEC(struct code_use);
	} uses; /* for each code */
	struct breakdown rows;

	/* Every frame touches these, so they are kept small, and apart from the rows. */
	struct {
		VEC(struct breakdown_sum);
	} totals;                    /* on the side in hand */
	struct code_numbers seen_in; /* the serial number of the last sample in each total */

	/* The sample in hand. */
	const struct query_sample *sample;
	uint32_t serial;
	struct breakdown_sum sum;
	struct indexes filled; /* its columns that are not 0, if the totals need them */
	bool in_base;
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

/* INTERN_NONE if the samples with those labels are left out. */
static uint32_t find_task(struct breakdown_builder *builder, uint32_t labels)
{
	const struct query *query = builder->codes.query;

	if (!builder->task_of[labels]) {
		const struct task_key task = breakdown_task(query, labels, builder->codes.by);

		if ((builder->codes.by & BY_DATA && !task.data && !task.data_address) ||
		    (builder->region &&
		     label_of(query->profile, labels, LABEL_REGION).text != *builder->region))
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

__attribute__((noinline)) static uint32_t add_row(struct breakdown_builder *builder, uint32_t task,
						  uint32_t number)
{
	const uint32_t pair[] = {task, number};
	const uint32_t row = intern_add(&builder->pairs, pair, sizeof(pair));
	const struct code_key *code = builder->codes.keys.keys.at[number].bytes;
	const struct task_key *key = builder->tasks.keys.at[builder->around ? 0 : task].bytes;

	if (row == builder->rows.len) {
		vec_push(&builder->rows, {.key = {code->name, code->module, code->file, code->line,
						  code->from, code->to, *key},
					  .values = xcalloc(builder->width, sizeof(uint64_t)),
					  .relation = builder->around ? task : RELATION_NONE});
		vec_push(&builder->totals, {0});
		vec_push(&builder->seen_in, 0);
	}
	while (builder->uses.len <= number)
		vec_push(&builder->uses, {0});
	builder->uses.at[number] = (struct code_use){task, row + 1};
	return row;
}

static inline uint32_t find_row(struct breakdown_builder *builder, uint32_t task, uint32_t code)
{
	if (code < builder->uses.len && builder->uses.at[code].row &&
	    builder->uses.at[code].task == task)
		return builder->uses.at[code].row - 1;
	return add_row(builder, task, code);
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

static void credit_values(const struct breakdown_builder *builder, const uint32_t *rows,
			  size_t count)
{
	for (size_t i = 0; i < count; i++) {
		uint64_t *values = row_values(builder->codes.query, &builder->rows.at[rows[i]],
					      builder->in_base, true);

		vec_each(column, &builder->filled)
			values[*column] += builder->sample->values[*column];
	}
}

/* A row that is in a stack twice counts once. No branch tests for that, as it would mispredict. */
static void credit_totals(const struct breakdown_builder *builder, uint32_t *rows, size_t count)
{
	const struct breakdown_sum sum = builder->sum;
	const uint32_t serial = builder->serial;
	struct breakdown_sum *totals = builder->totals.at;
	uint32_t *seen_in = builder->seen_in.at;
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		const uint32_t row = rows[kept] = rows[i];

		kept += seen_in[row] != serial;
		seen_in[row] = serial;
	}
	for (size_t i = 0; i < kept && i < count; i++) {
		totals[rows[i]].samples += sum.samples;
		totals[rows[i]].weight += sum.weight;
	}
	if (builder->filled.len)
		credit_values(builder, rows, kept);
}

static void credit_self(const struct breakdown_builder *builder, uint32_t number)
{
	const struct query *query = builder->codes.query;
	const struct query_sample *sample = builder->sample;
	struct breakdown_row *row = &builder->rows.at[number];

	add_self(builder->in_base ? &row->base : &row->now, sample, builder->sum);
	if (!builder->in_base || builder->keeps_all)
		query_add_values(query, row_values(query, row, builder->in_base, false),
				 sample->values);
	if (builder->parts)
		row->parts[mpi_part_of(builder->parts, sample->key)] += builder->sum.weight;
	if (builder->codes.by & BY_PROCESS && !row->command && !query->base) {
		row->command = label_of(query->profile, sample->key->labels, LABEL_COMMAND).text;
		row->rank = number_plus_one(query->profile, sample->key->labels, LABEL_RANK);
	}
}

static uint32_t credit(struct breakdown_builder *builder, uint32_t task, uint32_t code, bool self)
{
	const uint32_t row = find_row(builder, task, code);

	credit_totals(builder, (uint32_t[]){row}, 1);
	if (self)
		credit_self(builder, row);
	return row;
}

/* A function's calls to itself count as one call. */
static void credit_around(struct breakdown_builder *builder)
{
	const struct code_numbers *stack = &builder->codes.stack;

	for (size_t first = 0, end = 1; first < stack->len; first = end++) {
		if (stack->at[first] != builder->centre)
			continue;
		while (end < stack->len && stack->at[end] == builder->centre)
			end++;
		credit(builder, RELATION_ITSELF, builder->centre, !first);
		if (first)
			credit(builder, RELATION_CALLEE, stack->at[first - 1], first == 1);
		if (end < stack->len)
			credit(builder, RELATION_CALLER, stack->at[end], !first);
	}
}

static void credit_stack(struct breakdown_builder *builder, uint32_t task)
{
	const struct code_numbers stack = builder->codes.stack;

	if (builder->codes.by & ~(unsigned int)BY_CODE) {
		vec_each(code, &stack)
			*code = find_row(builder, task, *code);
	} else {
		/* With only one task, each code's row has the code's own number. */
		while (builder->rows.len < builder->codes.facts.len)
			add_row(builder, task, (uint32_t)builder->rows.len);
	}
	if (builder->codes.has_leaf)
		credit_self(builder, stack.at[0]);
	credit_totals(builder, stack.at, stack.len);
}

static bool is_new_process(struct breakdown_builder *builder, uint32_t labels)
{
	const struct task_key task = breakdown_task(builder->codes.query, labels, BY_PROCESS);
	const size_t known = builder->processes.keys.len;

	return task.pid && intern_add(&builder->processes, &task, sizeof(task)) == known;
}

static void credit_sample(struct breakdown_builder *builder, const struct query_sample *sample)
{
	const struct query *query = builder->codes.query;
	const unsigned int by = builder->codes.by;
	const struct profile_sample *key = sample->key;
	const bool new_labels = !builder->task_of[key->labels];
	const uint32_t task = find_task(builder, key->labels);

	if (task == INTERN_NONE || (by == BY_BRANCH && key->depth != 2))
		return;
	builder->sample = sample;
	builder->serial++;
	builder->sum = sum_of(sample, builder->count, builder->weight);
	builder->filled.len = 0;
	for (size_t i = 0; builder->keeps_all && i < query->profile->column_count; i++)
		if (sample->values[i])
			vec_push(&builder->filled, i);
	if (by & BY_CODE) {
		codes_walk(&builder->codes, key, by & BY_DATA ? 1 : key->depth);
		if (builder->around)
			credit_around(builder);
		else
			credit_stack(builder, task);
		return;
	}

	const struct code_key code = {.to = by == BY_BRANCH ? key->locations[0] : 0,
				      .from = by == BY_BRANCH ? key->locations[1] : 0};
	const uint32_t row = credit(builder, task,
				    codes_add(&builder->codes, code, (struct code_facts){0}), true);

	if (by == BY_COMM && new_labels)
		builder->rows.at[row].processes += is_new_process(builder, key->labels);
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
	const struct query *query = builder->codes.query;
	const bool branches = builder->codes.by == BY_BRANCH;

	builder->count =
		branches ? profile_find_column(query->profile, COLUMN_MISPREDICTED) : query->count;
	builder->weight = branches ? profile_find_column(query->profile, COLUMN_BRANCHES)
				   : (int)query->weight;
	for (int i = 0; i < (int)query->profile->column_count; i++) {
		const bool is_extra = !branches && (!query->base || query->metrics.len) &&
				      query_is_extra(query, (size_t)i);

		if (i == builder->count || i == builder->weight || is_extra)
			vec_push(&builder->shown, (size_t)i);
		builder->keeps_all |= is_extra;
	}
	builder->keeps_all |= query->metrics.len > 0;
	builder->width = query->profile->column_count * (!builder->keeps_all ? 1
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

/* The keys that settle most comparisons of rows. Sorting only these stays within the cache. */
struct row_order {
	double cause, self, total;
	const struct breakdown_row *row;
};

static int compare_rows(const void *left, const void *right, void *query)
{
	const struct row_order *first = left, *second = right;
	const struct breakdown_row *a = first->row, *b = second->row;

	return COMPARE(second->cause, first->cause) ?: COMPARE(second->self, first->self) ?: COMPARE(second->total, first->total)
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

/* Outside a comparison the base is 0, and the distance from it is the weight. */
static void sort_rows(const struct query *query, struct breakdown *rows)
{
	scoped(freep) struct row_order *order = xcalloc(rows->len + 1, sizeof(*order));
	scoped(freep) struct breakdown_row *unsorted = rows->at;

	for (size_t i = 0; i < rows->len; i++) {
		const struct breakdown_row *row = &unsorted[i];

		order[i] = (struct row_order){
			row->cause, distance(query, own_weight(row), row->base.self.weight),
			distance(query, row->now.total.weight, row->base.total.weight), row};
	}
	qsort_r(order, rows->len, sizeof(*order), compare_rows, (void *)query);
	rows->cap = rows->len + 1;
	rows->at = xreallocarray(NULL, rows->cap, sizeof(*rows->at));
	for (size_t i = 0; i < rows->len; i++)
		rows->at[i] = *order[i].row;
}

static double cause_of(const struct query *query, const struct query_metric *metric,
		       const struct breakdown_row *row, bool in_base, bool total)
{
	const double cause =
		metric    ? estimate_cause(metric, breakdown_sums(query, row, in_base, total))
		: in_base ? query_per_run(query->base, row->base.total.weight)
			  : query_per_run(query, row->now.total.weight);

	return isfinite(cause) ? cause : 0;
}

static void rank_by(const struct query *query, const struct query_metric *metric, bool total,
		    struct breakdown *rows)
{
	for (size_t i = 0; (metric || total) && i < rows->len; i++) {
		struct breakdown_row *row = &rows->at[i];

		row->cause = cause_of(query, metric, row, false, total);
		if (query->base)
			row->cause = fabs(row->cause - cause_of(query, metric, row, true, total));
	}
	sort_rows(query, rows);
}

void breakdown_rank(const struct query *query, const struct query_metric *metric,
		    struct breakdown *rows)
{
	rank_by(query, metric, false, rows);
}

static void credit_side(struct breakdown_builder *builder, const struct query *side)
{
	builder->in_base = side != builder->codes.query;
	vec_each(sample, side) {
		if (is_shown(builder, sample))
			credit_sample(builder, sample);
	}
	for (size_t i = 0; i < builder->totals.len; i++) {
		struct breakdown_row *row = &builder->rows.at[i];

		(builder->in_base ? &row->base : &row->now)->total = builder->totals.at[i];
		builder->totals.at[i] = (struct breakdown_sum){0};
	}
}

static void add_facts(struct breakdown_builder *builder)
{
	const unsigned int by = builder->codes.by;

	for (size_t i = 0; i < builder->rows.len; i++) {
		const uint32_t *pair = builder->pairs.keys.at[i].bytes;
		struct breakdown_row *row = &builder->rows.at[i];

		row->function = builder->codes.facts.at[pair[1]].function;
		row->real = builder->codes.facts.at[pair[1]].real;
		row->fine = by & (BY_LINE | BY_DATA) || (by & BY_FUNCTION && !row->real);
	}
}

static struct breakdown run(struct breakdown_builder *builder)
{
	const struct query *query = builder->codes.query;
	const unsigned int by = builder->codes.by;

	choose_columns(builder);
	if (by & (BY_RANK | BY_PROCESS) && !(by & (BY_CODE | BY_DATA)) && !query->base)
		builder->parts = mpi_find_parts(query->profile);
	builder->task_of = xcalloc(query->profile->label_sets.keys.len, sizeof(*builder->task_of));
	query_each_side(side, query)
		credit_side(builder, side);
	add_facts(builder);
	free(builder->task_of);
	free(builder->parts);
	vec_free(&builder->shown);
	vec_free(&builder->filled);
	vec_free(&builder->uses);
	vec_free(&builder->totals);
	vec_free(&builder->seen_in);
	codes_free(&builder->codes);
	intern_free(&builder->tasks);
	intern_free(&builder->pairs);
	intern_free(&builder->processes);
	rank_by(query, by == BY_BRANCH ? NULL : query->ranking, builder->by_total, &builder->rows);
	return builder->rows;
}

struct breakdown breakdown_make(const struct query *query, unsigned int by, bool inlined)
{
	return run(&(struct breakdown_builder){.codes = {query, by, .inlined = inlined}});
}

struct breakdown breakdown_by_total(const struct query *query, unsigned int by, bool inlined)
{
	return run(&(struct breakdown_builder){{query, by, .inlined = inlined}, .by_total = true});
}

struct breakdown breakdown_around(const struct query *query, const struct breakdown_key *key,
				  bool inlined)
{
	struct breakdown_builder builder = {
		{query, BY_FUNCTION, .inlined = inlined}, .around = key, .by_total = true};
	const struct code_key centre = {key->name,
					.module = codes_module(&builder.codes, key->module)};

	builder.centre = codes_add(&builder.codes, centre, (struct code_facts){0});
	return run(&builder);
}

struct breakdown breakdown_in_region(const struct query *query, uint32_t name, bool inlined)
{
	return run(&(struct breakdown_builder){{query, BY_FUNCTION, .inlined = inlined},
					       .region = &name});
}

struct breakdown breakdown_function_lines(const struct query *query, uint32_t name)
{
	return run(&(struct breakdown_builder){.codes = {query, BY_LINE, .only = name}});
}

struct breakdown breakdown_inlined_in(const struct query *query, uint32_t name)
{
	return run(&(struct breakdown_builder){.codes = {query, BY_LINE, .within = name}});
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
	const bool may_be_cut = intern_find(&query->profile->texts, PROFILE_CUT,
					    strlen(PROFILE_CUT)) != INTERN_NONE;

	query_each_side(side, query) {
		vec_each(sample, side) {
			const struct profile_sample *key = sample->key;
			const struct breakdown_sum sum =
				sum_of(sample, query->count, (int)query->weight);

			add_self(side == query ? &summary.now : &summary.base, sample, sum);
			summary.stacks |= key->depth > 1 && (sum.samples || sum.weight);
			if (side == query && may_be_cut &&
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
