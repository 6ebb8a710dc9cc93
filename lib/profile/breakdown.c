#include "profile/breakdown.h"

#include "profile/collector.h"

#include "base/text.h"

#include <math.h>

struct breakdown_builder {
	const struct profile *profile;
	enum breakdown_by by;
	bool inlined;
	uint32_t only;          /* if not 0, go by the lines of the functions with this name */
	uint32_t within;        /* if not 0, only by what was inlined in them */
	const uint32_t *region; /* if not NULL, only the samples in the one with this name */
	struct intern module_names;
	struct indexes namesakes; /* the first module with each name */
	struct intern keys;
	struct breakdown rows;

	/* Each location's rows are found once: where its run starts in `runs`, plus one. */
	size_t *first_of;
	struct indexes runs; /* rows, innermost first, each run ended by SIZE_MAX */
};

static size_t find_row(struct breakdown_builder *builder, const struct breakdown_key *key)
{
	const size_t row = intern_add(&builder->keys, key, sizeof(*key));

	if (row == builder->rows.len)
		vec_push(&builder->rows,
			 {.key = *key,
			  .values = xcalloc(builder->profile->column_count, sizeof(uint64_t)),
			  .seen_in = SIZE_MAX});
	return row;
}

bool breakdown_is_cut(const struct profile *profile, uint32_t number)
{
	const struct profile_location *location = profile_location(profile, number);
	const uint32_t name = profile_function(profile, location->lines[0].function)->name;

	return !location->module && text_equal(profile_text(profile, name), PROFILE_CUT);
}

/* Modules go by file name, so that two builds, or two hosts' copies, share their rows. */
static uint32_t first_namesake(struct breakdown_builder *builder, uint32_t module)
{
	const char *name = profile_module_name(builder->profile, module);
	const uint32_t number = intern_add_text(&builder->module_names, name);

	if (number == builder->namesakes.len)
		vec_push(&builder->namesakes, module);
	return (uint32_t)builder->namesakes.at[number];
}

static void add_run(struct breakdown_builder *builder, uint32_t number)
{
	const struct profile_location *location = profile_location(builder->profile, number);
	const bool by_line = builder->by == BY_LINE;
	const uint32_t last = location->count - 1;
	const uint32_t module = first_namesake(builder, location->module);

	if (builder->within &&
	    (!last || profile_real_function(builder->profile, location)->name != builder->within))
		return;
	for (uint32_t i = by_line || builder->inlined ? 0 : last; i <= last; i++) {
		const struct profile_line *line = &location->lines[i];
		const struct profile_function *function =
			profile_function(builder->profile, line->function);
		struct breakdown_key key = {.module = module};

		if (builder->only && function->name != builder->only)
			continue;
		if (builder->by != BY_MODULE)
			key.name = function->name;
		if (by_line) {
			key.file = function->file;
			key.line = line->line;
		}

		const size_t row = find_row(builder, &key);

		builder->rows.at[row].real |= i == last;
		vec_push(&builder->runs, row);
	}
}

static const size_t *location_rows(struct breakdown_builder *builder, uint32_t location)
{
	if (!builder->first_of[location]) {
		builder->first_of[location] = builder->runs.len + 1;
		if (!breakdown_is_cut(builder->profile, location))
			add_run(builder, location);
		vec_push(&builder->runs, SIZE_MAX);
	}
	return &builder->runs.at[builder->first_of[location] - 1];
}

static void add_sum(struct breakdown_sum *sum, struct breakdown_sum more)
{
	sum->samples += more.samples;
	sum->weight += more.weight;
}

static void add_to_run(struct breakdown_runs sides[2], const struct profile_sample *sample,
		       uint64_t weight)
{
	struct breakdown_runs *runs = &sides[sample->in_base];

	if (runs->run != sample->run)
		*runs = (struct breakdown_runs){.squares = runs->squares, .run = sample->run};
	runs->squares += (2 * runs->latest + (double)weight) * (double)weight;
	runs->latest += (double)weight;
}

static void credit(struct breakdown_builder *builder, size_t index, size_t sample,
		   struct breakdown_sum sum, bool self)
{
	const struct profile *profile = builder->profile;
	const bool in_base = profile_sample(profile, sample)->in_base;
	struct breakdown_row *row = &builder->rows.at[index];

	// NOLINTNEXTLINE(clang-analyzer-core.NullDereference): find_row() has added the row.
	if (row->seen_in != sample)
		add_sum(in_base ? &row->base_total : &row->total, sum);
	row->seen_in = sample;
	if (!self)
		return;
	add_sum(in_base ? &row->base_self : &row->self, sum);
	add_to_run(row->runs, profile_sample(profile, sample), sum.weight);
	for (size_t i = 0; !in_base && i < profile->column_count; i++)
		row->values[i] += profile_values(profile, sample)[i];
}

static void credit_stack(struct breakdown_builder *builder, size_t number, struct breakdown_sum sum)
{
	const struct profile_sample *sample = profile_sample(builder->profile, number);

	for (size_t depth = 0; depth < sample->depth; depth++) {
		const size_t *rows = location_rows(builder, sample->locations[depth]);

		for (size_t i = 0; rows[i] != SIZE_MAX; i++)
			credit(builder, rows[i], number, sum, !depth && !i);
	}
}

static struct profile_label label_of(const struct profile *profile,
				     const struct profile_sample *sample, const char *name)
{
	const struct profile_label *label = profile_find_label(profile, sample->labels, name);

	return label ? *label : (struct profile_label){0};
}

/* Two runs never share process IDs, so a comparison goes by names alone. */
struct breakdown_key breakdown_task_key(const struct profile *profile,
					const struct profile_sample *sample, enum breakdown_by by)
{
	if (by == BY_REGION)
		return (struct breakdown_key){.name = label_of(profile, sample, LABEL_REGION).text};

	const bool by_thread = by == BY_THREAD;
	struct breakdown_key key = {
		.name = label_of(profile, sample, by_thread ? LABEL_THREAD : LABEL_PROCESS).text};

	if (!profile->compared) {
		key.host = label_of(profile, sample, LABEL_HOST).text;
		key.pid = label_of(profile, sample, LABEL_PID).number;
		key.tid = by_thread ? label_of(profile, sample, LABEL_TID).number : 0;
	}
	return key;
}

/* For the breakdowns in which a sample has one row. False if it has none. */
static bool sample_key(const struct breakdown_builder *builder, const struct profile_sample *sample,
		       struct breakdown_key *key)
{
	const struct profile *profile = builder->profile;

	if (builder->by == BY_BRANCH) {
		if (sample->depth == 2)
			*key = (struct breakdown_key){.to = sample->locations[0],
						      .from = sample->locations[1]};
		return sample->depth == 2;
	}
	if (builder->by == BY_DATA) {
		const struct profile_location *leaf =
			profile_location(profile, sample->locations[0]);

		*key = (struct breakdown_key){.name = profile_real_function(profile, leaf)->name,
					      .module = leaf->module,
					      .address =
						      label_of(profile, sample, LABEL_DATA).number};
		return key->address;
	}
	*key = breakdown_task_key(profile, sample, builder->by);
	return true;
}

static struct breakdown_sum sum_of(const struct profile *profile, size_t sample, int samples_column,
				   int weight_column)
{
	const uint64_t *values = profile_values(profile, sample);

	return (struct breakdown_sum){samples_column < 0 ? 0 : values[samples_column],
				      weight_column < 0 ? 0 : values[weight_column]};
}

static double distance(const struct profile *profile, uint64_t after, uint64_t before)
{
	return fabs(profile_change(profile, before, after));
}

/* Outside a comparison the base is 0, and the distance from it is the weight. */
static int compare_rows(const void *left, const void *right, void *profile)
{
	const struct breakdown_row *a = left;
	const struct breakdown_row *b = right;

	return COMPARE(distance(profile, b->self.weight, b->base_self.weight),
		       distance(profile, a->self.weight, a->base_self.weight))
		       ?: COMPARE(distance(profile, b->total.weight, b->base_total.weight),
				  distance(profile, a->total.weight, a->base_total.weight))
		       ?: strcmp(profile_text(profile, a->key.name), profile_text(profile, b->key.name))
		       ?: COMPARE(a->key.line, b->key.line)
		       ?: memcmp(&a->key, &b->key, sizeof(a->key));
}

static struct breakdown run(struct breakdown_builder *builder)
{
	const struct profile *profile = builder->profile;
	const bool branches = builder->by == BY_BRANCH;
	const int samples =
		profile_find_column(profile, branches ? COLUMN_MISPREDICTED : COLUMN_SAMPLES);
	const int weight =
		branches ? profile_find_column(profile, COLUMN_BRANCHES) : (int)profile->weight;
	struct breakdown_key key;

	builder->first_of = xcalloc(profile->locations.keys.len + 1, sizeof(*builder->first_of));
	for (size_t i = 0; i < profile->samples.keys.len; i++) {
		const struct breakdown_sum sum = sum_of(profile, i, samples, weight);

		if (!sum.samples && !sum.weight)
			continue;
		if (builder->region &&
		    label_of(profile, profile_sample(profile, i), LABEL_REGION).text !=
			    *builder->region)
			continue;
		if (builder->by <= BY_MODULE)
			credit_stack(builder, i, sum);
		else if (sample_key(builder, profile_sample(profile, i), &key))
			credit(builder, find_row(builder, &key), i, sum, true);
	}
	free(builder->first_of);
	vec_free(&builder->runs);
	vec_free(&builder->namesakes);
	intern_free(&builder->module_names);
	intern_free(&builder->keys);
	if (builder->rows.len)
		qsort_r(builder->rows.at, builder->rows.len, sizeof(*builder->rows.at),
			compare_rows, (void *)profile);
	return builder->rows;
}

struct breakdown breakdown_make(const struct profile *profile, enum breakdown_by by, bool inlined)
{
	return run(&(struct breakdown_builder){.profile = profile, .by = by, .inlined = inlined});
}

struct breakdown breakdown_in_region(const struct profile *profile, uint32_t name, bool inlined)
{
	return run(&(struct breakdown_builder){profile, BY_FUNCTION, inlined, .region = &name});
}

struct breakdown breakdown_function_lines(const struct profile *profile, uint32_t name)
{
	return run(&(struct breakdown_builder){.profile = profile, .by = BY_LINE, .only = name});
}

struct breakdown breakdown_inlined_in(const struct profile *profile, uint32_t name)
{
	return run(&(struct breakdown_builder){.profile = profile, .by = BY_LINE, .within = name});
}

void breakdown_free(struct breakdown *breakdown)
{
	vec_each(row, breakdown)
		free(row->values);
	vec_free(breakdown);
}

struct breakdown_summary breakdown_summarize(const struct profile *profile)
{
	const int samples = profile_find_column(profile, COLUMN_SAMPLES);
	struct breakdown_summary summary = {.counted = samples >= 0};

	for (size_t i = 0; i < profile->samples.keys.len; i++) {
		const struct profile_sample *sample = profile_sample(profile, i);
		const struct breakdown_sum sum = sum_of(profile, i, samples, (int)profile->weight);

		add_sum(sample->in_base ? &summary.base : &summary.all, sum);
		add_to_run(summary.runs, sample, sum.weight);
		summary.stacks |= sample->depth > 1 && (sum.samples || sum.weight);
		if (!sample->in_base &&
		    breakdown_is_cut(profile, sample->locations[sample->depth - 1]))
			add_sum(&summary.cut, sum);
	}
	return summary;
}

static int find_event(const struct profile *profile, const char *const *names)
{
	for (size_t i = 0; i < profile->column_count; i++) {
		const char *event = profile_text(profile, profile->columns[i].name);
		const char *slash = strchr(event, '/');
		const char *start = slash ? slash + 1 : event;
		scoped(freep) char *bare = xstrndup(start, strcspn(start, ":/"));

		for (const char *const *name = names; *name; name++) {
			if (text_equal_fold(bare, *name))
				return (int)i;
		}
	}
	return -1;
}

struct breakdown_ipc breakdown_find_ipc(const struct profile *profile)
{
	static const char *const cycles[] = {"cycles", "cpu-cycles", "cpu_cycles",
					     "pm_cyc", "pm_run_cyc", NULL};
	static const char *const instructions[] = {"instructions", "inst_retired", "pm_inst_cmpl",
						   "pm_run_inst_cmpl", NULL};
	struct breakdown_ipc ipc = {find_event(profile, cycles), find_event(profile, instructions),
				    false};

	ipc.known = ipc.cycles >= 0 && ipc.instructions >= 0;
	return ipc;
}

bool breakdown_is_extra(const struct profile *profile, size_t column)
{
	const char *name = profile_text(profile, profile->columns[column].name);

	return column != profile->weight && !text_equal(name, COLUMN_SAMPLES) &&
	       !text_equal(name, COLUMN_BRANCHES) && !text_equal(name, COLUMN_MISPREDICTED);
}
