/* Copies what the collector holds into a profile, with names for its frames and its contexts. */
#include "profile/collector_columns.h"

#include "base/saturate.h"
#include "base/text.h"
#include "profile/thin.h"
#include "symbol/demangle.h"

#include <inttypes.h>
#include <string.h>

struct snapshot {
	struct collector *collector;
	bool last; /* the stacks are freed as they are copied */
	struct profile *profile;
	struct column_tables tables;
	struct frame_use *uses;
	uint32_t *locations;      /* of each frame */
	uint32_t *labels;         /* of each context, once it has them */
	uint32_t *steps;          /* each of the causes' plus one, once it has been copied */
	uint32_t *frames, *stack; /* room for a stack, and for its locations */
	bool has_links;           /* some frame is POWER's LR in the kernel */
};

static void find_uses(struct snapshot *snapshot, const struct sample_table *table)
{
	vec_each(stack, &table->stacks.keys) {
		const uint32_t *frames = stack->bytes;

		for (size_t i = 0; i < stack->size / sizeof(*frames); i++)
			snapshot->uses[frames[i]].used = true;
	}
	for (size_t i = 0; table != &snapshot->collector->branches && i < table->len; i++)
		snapshot->uses[table->at[i].locations[0]].leaf_samples +=
			sample_table_values(table, i)[0];
}

static void find_steps_uses(struct snapshot *snapshot, const struct causes *causes)
{
	for (uint32_t i = 0; i < causes->steps.keys.len; i++) {
		size_t depth = 0;
		const struct cause_step *step = causes_step(causes, i, &depth);

		while (depth--)
			snapshot->uses[step->frames[depth]].used = true;
	}
}

static uint32_t add_labels(struct snapshot *snapshot, const struct sample_context *context)
{
	const struct collector *collector = snapshot->collector;
	const struct image *image = context->thread->image;
	const struct datum datum = processes_datum_at(
		collector->processes, collector->name_data ? (uint32_t)context->data : 0);
	/* A file's name may hold an @, which in a symbol starts its version. */
	scoped(freep) char *variable = !*datum.path || text_equal(datum.name, basename(datum.path))
					       ? xstrdup(datum.name)
					       : demangle(datum.name);
	const struct {
		const char *key, *text;
		uint64_t number;
		bool known;
	} all[] = {
		{LABEL_HOST, .text = processes_host(collector->processes)->name},
		{LABEL_PID, .number = image->pid},
		{LABEL_TID, .number = context->thread->tid},
		{LABEL_PROCESS, .text = image->name},
		{LABEL_THREAD, .text = context->thread->name ?: image->name},
		{LABEL_COMMAND, .text = image->command},
		{LABEL_RANK, .number = image->has_rank ? image->rank : 0, .known = image->has_rank},
		{LABEL_REGION, .text = collector->regions.keys.at[context->region].bytes},
		{LABEL_CPU, .number = excess(context->cpu, 1), .known = context->cpu},
		{LABEL_DATA, .number = collector->name_data ? 0 : context->data},
		{LABEL_DATA_NAME, .text = variable},
		{LABEL_DATA_FILE, .text = datum.path},
	};
	struct profile *profile = snapshot->profile;
	struct profile_label labels[ARRAY_LEN(all)];
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_LEN(all); i++) {
		if (all[i].known || all[i].number || (all[i].text && *all[i].text))
			labels[count++] = (struct profile_label){
				profile_add_string(profile, all[i].key),
				profile_add_string(profile, all[i].text), all[i].number};
	}
	return profile_add_labels(profile, labels, count);
}

static bool same_function(const struct snapshot *snapshot, uint32_t a, uint32_t b)
{
	const struct profile *profile = snapshot->profile;

	return profile_real_function(profile, profile_location(profile, snapshot->locations[a])) ==
	       profile_real_function(profile, profile_location(profile, snapshot->locations[b]));
}

/*
 * In POWER's kernel, LR is stale if it points into the function that was running. If it is not,
 * that function has yet to save it, and the word for that may hold an older address in the same
 * caller.
 */
static bool is_stale(const struct snapshot *snapshot, uint32_t inner, uint32_t frame)
{
	return (unwinder_is_kernel_link(snapshot->collector->processes, frame) ||
		unwinder_is_kernel_link(snapshot->collector->processes, inner)) &&
	       same_function(snapshot, inner, frame);
}

/* Gives how many are left, in the snapshot's room. */
static size_t drop_stale(const struct snapshot *snapshot, const uint32_t *all, size_t count)
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		if (!kept || !is_stale(snapshot, snapshot->frames[kept - 1], all[i]))
			snapshot->frames[kept++] = all[i];
	}
	return kept;
}

/* Gives the stack's locations, in the snapshot's room, and changes `count` to their number. */
static const uint32_t *locate(const struct snapshot *snapshot, const uint32_t *frames,
			      size_t *count)
{
	uint32_t *locations = snapshot->stack;
	size_t depth = *count;

	if (snapshot->has_links) {
		depth = drop_stale(snapshot, frames, depth);
		frames = snapshot->frames;
	}
	for (size_t i = 0; i < depth; i++)
		locations[i] = snapshot->locations[frames[i]];

	const size_t leaf = frames[0] >= FRAME_RUNNING && frames[0] < FIXED_FRAMES
				    ? wall_name_mark(snapshot->profile, snapshot->uses, frames,
						     depth, locations)
				    : 0;

	*count = depth - leaf;
	return locations + leaf;
}

static uint32_t add_stack(struct snapshot *snapshot, const uint32_t *frames, size_t depth)
{
	const uint32_t *locations = locate(snapshot, frames, &depth);

	return sample_table_stack(&snapshot->profile->samples, locations, depth);
}

static uint32_t add_step(struct snapshot *snapshot, uint32_t number)
{
	size_t depth = 0;
	const struct cause_step *step = causes_step(&snapshot->collector->causes, number, &depth);
	const uint32_t labels =
		step->thread
			? add_labels(snapshot, &(struct sample_context){.thread = step->thread})
			: 0;
	const uint32_t *locations = locate(snapshot, step->frames, &depth);

	return profile_add_step(snapshot->profile, labels, locations, depth);
}

static uint32_t add_cause(struct snapshot *snapshot, uint32_t number)
{
	struct cause cause = causes_at(&snapshot->collector->causes, number);

	for (uint32_t *step = cause.steps; step < cause.steps + cause.count; step++) {
		uint32_t *copied = &snapshot->steps[*step];

		*copied = *copied ?: add_step(snapshot, *step) + 1;
		*step = *copied - 1;
	}
	return number ? profile_add_cause(snapshot->profile, cause.steps, cause.count) : 0;
}

static void copy_sample(struct snapshot *snapshot, struct column_table *from, size_t sample,
			uint32_t stack)
{
	const struct sample_table *table = from->table;
	const bool labelled = table != &snapshot->collector->branches;
	const uint32_t context = table->at[sample].labels;
	uint32_t *labels = &snapshot->labels[context];

	if (labelled && !*labels)
		*labels = add_labels(snapshot, collector_context(snapshot->collector, context));
	sample_table_copy(
		&snapshot->profile->samples,
		&(struct profile_sample){.stack = stack,
					 .labels = labelled ? *labels : 0,
					 .cause = add_cause(snapshot, table->at[sample].cause)},
		table, sample, &from->moves);
}

/* Samples go in the order of their leaves' addresses, in which a file of them packs best. */
static void copy_table(struct snapshot *snapshot, struct column_table *from)
{
	struct sample_table *table = from->table;
	const size_t leaves = snapshot->profile->locations.keys.len + 1;
	scoped(freep) uint32_t *stacks = xcalloc(table->stacks.keys.len + 1, sizeof(*stacks));
	scoped(freep) uint32_t *first = xcalloc(leaves, sizeof(*first));
	scoped(freep) uint32_t *next = xcalloc(table->len + 1, sizeof(*next));

	sample_table_reserve(&snapshot->profile->samples, table->len, table->stacks.keys.len);
	for (uint32_t i = (uint32_t)table->len; i; i--) {
		uint32_t *list = &first[snapshot->locations[table->at[i - 1].locations[0]]];

		next[i] = *list;
		*list = i;
	}
	for (uint32_t i = 0; i < table->stacks.keys.len; i++) {
		if (snapshot->last)
			intern_free_before(&table->stacks, i);
		stacks[i] = add_stack(snapshot, table->stacks.keys.at[i].bytes,
				      table->stacks.keys.at[i].size / sizeof(uint32_t));
	}
	for (size_t leaf = 0; leaf < leaves; leaf++) {
		if (first[leaf])
			columns_scale(&snapshot->tables, from, snapshot->profile, (uint32_t)leaf);
		for (uint32_t i = first[leaf]; i; i = next[i])
			copy_sample(snapshot, from, i - 1, stacks[table->at[i - 1].stack]);
	}
}

static void warn_of_limits(const struct collector *collector, struct profile *profile)
{
	if (collector->dropped_data)
		profile_warn(profile,
			     "%" PRIu64 " samples lack their data address: only the first %d "
			     "distinct ones are kept",
			     collector->dropped_data, MOST_DATA_CONTEXTS);
	if (collector->windows.left_out)
		profile_warn(profile,
			     "%" PRIu64 " windows were left out: only those at the first %d "
			     "distinct places are kept",
			     collector->windows.left_out, WINDOWS_MOST_ROWS);
	if (collector->causes.abridged)
		profile_warn(profile,
			     "there were too many distinct wakers to keep, so later ones lack "
			     "their threads or are unknown; --switch-output starts afresh");
	if (collector->thinned_stacks)
		profile_warn(profile, THIN_STACKS_WARNING);
	if (collector->thinned_labels)
		profile_warn(
			profile,
			"there were too many threads and CPUs to keep each stack apart for all of "
			"them, so their own figures are estimates; those of the code are not");
}

static struct profile *take_snapshot(struct collector *collector, uint64_t now_ns,
				     const struct naming_request *request, bool last)
{
	const uint64_t end_ns = now_ns ?: collector->stop_ns ?: collector->latest_ns;

	if (collector->wall)
		wall_flush(collector->wall, end_ns);
	collector_settle(collector);

	struct profile *profile = profile_new();
	scoped(freep) struct frame_use *uses =
		xcalloc(processes_frame_count(collector->processes), sizeof(*uses));
	scoped(freep) uint32_t *labels = xcalloc(collector->contexts.keys.len + 1, sizeof(*labels));
	scoped(freep) uint32_t *room = xreallocarray(NULL, UNWIND_MAX_DEPTH, 2 * sizeof(*room));
	scoped(freep) uint32_t *steps =
		xcalloc(collector->causes.steps.keys.len + 1, sizeof(*steps));
	struct snapshot snapshot = {
		collector,        last,           profile,        .uses = uses,
		.labels = labels, .steps = steps, .frames = room, .stack = room + UNWIND_MAX_DEPTH};

	snapshot.tables = columns_add(collector, profile);
	warn_of_limits(collector, profile);
	vec_each(table, &snapshot.tables)
		find_uses(&snapshot, table->table);
	for (uint32_t i = 0; i < processes_frame_count(collector->processes) && !snapshot.has_links;
	     i++)
		snapshot.has_links = unwinder_is_kernel_link(collector->processes, i);
	find_steps_uses(&snapshot, &collector->causes);
	windows_use(&collector->windows, uses);
	snapshot.locations = naming_frames(profile, collector->processes, uses, request);
	columns_weigh_turns(&snapshot.tables, profile, snapshot.locations);
	columns_weigh_windows(&snapshot.tables, &collector->windows, profile, snapshot.locations);
	vec_each(table, &snapshot.tables)
		copy_table(&snapshot, table);
	free(snapshot.locations);
	columns_finish(&snapshot.tables, profile);
	profile->info.sources = 1;
	profile->info.samples = profile->totals[0];
	profile->info.duration_ns = collector->start_ns ? excess(end_ns, collector->start_ns) : 0;
	return profile;
}

struct error *collector_prepare(struct collector *collector, struct naming_cache *cache,
				struct error *(*between)(void *arg), void *arg)
{
	return naming_prepare(cache, collector->processes, between, arg);
}

struct profile *collector_snapshot(struct collector *collector, uint64_t now_ns,
				   const struct naming_request *request)
{
	return take_snapshot(collector, now_ns, request, false);
}

struct profile *collector_finish(struct collector *collector, uint64_t now_ns,
				 const struct naming_request *request)
{
	return take_snapshot(collector, now_ns, request, true);
}
