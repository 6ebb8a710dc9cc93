#include "profile/tally.h"

#include "base/text.h"

struct tallier {
	const struct profile *profile;
	enum tally_by by;
	bool inlined;
	uint32_t only;   /* if not 0, go by the lines of the functions with this name */
	uint32_t within; /* if not 0, only by what was inlined in them */
	struct intern module_names;
	struct indexes namesakes; /* the first module with each name */
	struct intern keys;
	struct tally tally;

	/* Each location's rows are found once: where its run starts in `runs`, plus one. */
	size_t *first_of;
	struct indexes runs; /* rows, innermost first, each run ended by SIZE_MAX */
};

static size_t find_row(struct tallier *tallier, const struct tally_key *key)
{
	const size_t row = intern_add(&tallier->keys, key, sizeof(*key));

	if (row == tallier->tally.len)
		vec_push(&tallier->tally,
			 {.key = *key,
			  .values = xcalloc(tallier->profile->column_count, sizeof(uint64_t)),
			  .seen_in = SIZE_MAX});
	return row;
}

bool tally_is_cut(const struct profile *profile, uint32_t number)
{
	const struct profile_location *location = profile_location(profile, number);
	const uint32_t name = profile_function(profile, location->lines[0].function)->name;

	return !location->module && text_equal(profile_text(profile, name), PROFILE_CUT);
}

/* Modules go by file name, so that two builds, or two hosts' copies, share their rows. */
static uint32_t first_namesake(struct tallier *tallier, uint32_t module)
{
	const char *name = profile_module_name(tallier->profile, module);
	const uint32_t number = intern_add_text(&tallier->module_names, name);

	if (number == tallier->namesakes.len)
		vec_push(&tallier->namesakes, module);
	return (uint32_t)tallier->namesakes.at[number];
}

static void add_run(struct tallier *tallier, uint32_t number)
{
	const struct profile_location *location = profile_location(tallier->profile, number);
	const bool by_line = tallier->by == BY_LINE;
	const uint32_t last = location->count - 1;
	const uint32_t module = first_namesake(tallier, location->module);

	if (tallier->within &&
	    (!last || profile_real_function(tallier->profile, location)->name != tallier->within))
		return;
	for (uint32_t i = by_line || tallier->inlined ? 0 : last; i <= last; i++) {
		const struct profile_line *line = &location->lines[i];
		const struct profile_function *function =
			profile_function(tallier->profile, line->function);
		struct tally_key key = {.module = module};

		if (tallier->only && function->name != tallier->only)
			continue;
		if (tallier->by != BY_MODULE)
			key.name = function->name;
		if (by_line) {
			key.file = function->file;
			key.line = line->line;
		}

		const size_t row = find_row(tallier, &key);

		tallier->tally.at[row].real |= i == last;
		vec_push(&tallier->runs, row);
	}
}

static const size_t *location_rows(struct tallier *tallier, uint32_t location)
{
	if (!tallier->first_of[location]) {
		tallier->first_of[location] = tallier->runs.len + 1;
		if (!tally_is_cut(tallier->profile, location))
			add_run(tallier, location);
		vec_push(&tallier->runs, SIZE_MAX);
	}
	return &tallier->runs.at[tallier->first_of[location] - 1];
}

static void add_sum(struct tally_sum *sum, struct tally_sum more)
{
	sum->samples += more.samples;
	sum->weight += more.weight;
}

static void credit(struct tallier *tallier, size_t index, size_t sample, struct tally_sum sum,
		   bool self)
{
	const struct profile *profile = tallier->profile;
	const bool in_base = profile_sample(profile, sample)->in_base;
	struct tally_row *row = &tallier->tally.at[index];

	// NOLINTNEXTLINE(clang-analyzer-core.NullDereference): find_row() has added the row.
	if (row->seen_in != sample)
		add_sum(in_base ? &row->base_total : &row->total, sum);
	row->seen_in = sample;
	if (self)
		add_sum(in_base ? &row->base_self : &row->self, sum);
	for (size_t i = 0; self && !in_base && i < profile->column_count; i++)
		row->values[i] += profile_values(profile, sample)[i];
}

static void credit_stack(struct tallier *tallier, size_t number, struct tally_sum sum)
{
	const struct profile_sample *sample = profile_sample(tallier->profile, number);

	for (size_t depth = 0; depth < sample->depth; depth++) {
		const size_t *rows = location_rows(tallier, sample->locations[depth]);

		for (size_t i = 0; rows[i] != SIZE_MAX; i++)
			credit(tallier, rows[i], number, sum, !depth && !i);
	}
}

static struct profile_label label_of(const struct profile *profile,
				     const struct profile_sample *sample, const char *name)
{
	const struct profile_label *label = profile_find_label(profile, sample->labels, name);

	return label ? *label : (struct profile_label){0};
}

/* Two runs never share process IDs, so a comparison goes by names alone. */
static struct tally_key task_key(const struct profile *profile, const struct profile_sample *sample,
				 bool by_thread)
{
	struct tally_key key = {
		.name = label_of(profile, sample, by_thread ? LABEL_THREAD : LABEL_PROCESS).text};

	if (!profile->compared) {
		key.host = label_of(profile, sample, LABEL_HOST).text;
		key.pid = label_of(profile, sample, LABEL_PID).number;
		key.tid = by_thread ? label_of(profile, sample, LABEL_TID).number : 0;
	}
	return key;
}

/* For the tallies in which a sample has one row. False if it has none. */
static bool sample_key(const struct tallier *tallier, const struct profile_sample *sample,
		       struct tally_key *key)
{
	const struct profile *profile = tallier->profile;

	if (tallier->by == BY_BRANCH) {
		if (sample->depth == 2)
			*key = (struct tally_key){.to = sample->locations[0],
						  .from = sample->locations[1]};
		return sample->depth == 2;
	}
	if (tallier->by == BY_DATA) {
		const struct profile_location *leaf =
			profile_location(profile, sample->locations[0]);

		*key = (struct tally_key){.name = profile_real_function(profile, leaf)->name,
					  .module = leaf->module,
					  .address = label_of(profile, sample, LABEL_DATA).number};
		return key->address;
	}
	*key = task_key(profile, sample, tallier->by == BY_THREAD);
	return true;
}

static struct tally_sum sum_of(const struct profile *profile, size_t sample, int samples_column,
			       int weight_column)
{
	const uint64_t *values = profile_values(profile, sample);

	return (struct tally_sum){samples_column < 0 ? 0 : values[samples_column],
				  weight_column < 0 ? 0 : values[weight_column]};
}

static uint64_t distance(uint64_t a, uint64_t b)
{
	return a > b ? a - b : b - a;
}

/* Outside a comparison the base is 0, and the distance from it is the weight. */
static int compare_rows(const void *left, const void *right, void *profile)
{
	const struct tally_row *a = left;
	const struct tally_row *b = right;

	return COMPARE(distance(b->self.weight, b->base_self.weight),
		       distance(a->self.weight, a->base_self.weight))
		       ?: COMPARE(distance(b->total.weight, b->base_total.weight),
				  distance(a->total.weight, a->base_total.weight))
		       ?: strcmp(profile_text(profile, a->key.name), profile_text(profile, b->key.name))
		       ?: COMPARE(a->key.line, b->key.line)
		       ?: memcmp(&a->key, &b->key, sizeof(a->key));
}

static struct tally run(struct tallier *tallier)
{
	const struct profile *profile = tallier->profile;
	const bool branches = tallier->by == BY_BRANCH;
	const int samples =
		profile_find_column(profile, branches ? COLUMN_MISPREDICTED : COLUMN_SAMPLES);
	const int weight =
		branches ? profile_find_column(profile, COLUMN_BRANCHES) : (int)profile->weight;
	struct tally_key key;

	tallier->first_of = xcalloc(profile->locations.keys.len + 1, sizeof(*tallier->first_of));
	for (size_t i = 0; i < profile->samples.keys.len; i++) {
		const struct tally_sum sum = sum_of(profile, i, samples, weight);

		if (!sum.samples && !sum.weight)
			continue;
		if (tallier->by <= BY_MODULE)
			credit_stack(tallier, i, sum);
		else if (sample_key(tallier, profile_sample(profile, i), &key))
			credit(tallier, find_row(tallier, &key), i, sum, true);
	}
	free(tallier->first_of);
	vec_free(&tallier->runs);
	vec_free(&tallier->namesakes);
	intern_free(&tallier->module_names);
	intern_free(&tallier->keys);
	if (tallier->tally.len)
		qsort_r(tallier->tally.at, tallier->tally.len, sizeof(*tallier->tally.at),
			compare_rows, (void *)profile);
	return tallier->tally;
}

struct tally tally_profile(const struct profile *profile, enum tally_by by, bool inlined)
{
	return run(&(struct tallier){.profile = profile, .by = by, .inlined = inlined});
}

struct tally tally_function_lines(const struct profile *profile, uint32_t name)
{
	return run(&(struct tallier){.profile = profile, .by = BY_LINE, .only = name});
}

struct tally tally_inlined_in(const struct profile *profile, uint32_t name)
{
	return run(&(struct tallier){.profile = profile, .by = BY_LINE, .within = name});
}

void tally_free(struct tally *tally)
{
	vec_each(row, tally)
		free(row->values);
	vec_free(tally);
}

struct tally_summary tally_summarize(const struct profile *profile)
{
	const int samples = profile_find_column(profile, COLUMN_SAMPLES);
	struct tally_summary summary = {.counted = samples >= 0};

	for (size_t i = 0; i < profile->samples.keys.len; i++) {
		const struct profile_sample *sample = profile_sample(profile, i);
		const struct tally_sum sum = sum_of(profile, i, samples, (int)profile->weight);

		add_sum(sample->in_base ? &summary.base : &summary.all, sum);
		summary.stacks |= sample->depth > 1 && (sum.samples || sum.weight);
		if (!sample->in_base && tally_is_cut(profile, sample->locations[sample->depth - 1]))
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

struct tally_ipc tally_find_ipc(const struct profile *profile)
{
	static const char *const cycles[] = {"cycles", "cpu-cycles", "cpu_cycles",
					     "pm_cyc", "pm_run_cyc", NULL};
	static const char *const instructions[] = {"instructions", "inst_retired", "pm_inst_cmpl",
						   "pm_run_inst_cmpl", NULL};
	struct tally_ipc ipc = {find_event(profile, cycles), find_event(profile, instructions),
				false};

	ipc.known = ipc.cycles >= 0 && ipc.instructions >= 0;
	return ipc;
}

bool tally_is_extra(const struct profile *profile, size_t column)
{
	const char *name = profile_text(profile, profile->columns[column].name);

	return column != profile->weight && !text_equal(name, COLUMN_SAMPLES) &&
	       !text_equal(name, COLUMN_BRANCHES) && !text_equal(name, COLUMN_MISPREDICTED);
}
