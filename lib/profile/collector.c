#include "profile/collector_state.h"

#include "base/memory_limit.h"
#include "base/saturate.h"
#include "base/text.h"

#include <string.h>
#include <sys/param.h>

enum {
	FRAME_BYTES = 128,    /* so that the frames take at most half as much as the samples */
	CHECK_EVERY = 64,     /* new rows */
	CAUSES_SHARE = 4,     /* they may take one part in this many, beside the samples */
	INTERRUPT_DEPTH = 16, /* enough to tell its device, and little of what it interrupted */
};

static void check_memory(struct collector *collector)
{
	if (collector->unchecked_rows >= CHECK_EVERY)
		collector_make_room(collector);
}

static uint32_t add_context(struct collector *collector, struct sample_context context)
{
	struct intern *contexts = &collector->contexts;
	const size_t before = contexts->keys.len;

	if (context.data && !collector->name_data &&
	    collector->data_contexts >= MOST_DATA_CONTEXTS &&
	    intern_find(contexts, &context, sizeof(context)) == INTERN_NONE) {
		context.data = 0;
		collector->dropped_data++;
	}
	collector->latest_context = context;
	collector->latest_labels = intern_add(contexts, &context, sizeof(context));
	if (collector->latest_labels == before) {
		thread_hold(context.thread);
		collector->data_contexts += context.data != 0;
	}
	return collector->latest_labels;
}

static inline uint32_t find_context(struct collector *collector, struct thread *thread,
				    uint32_t cpu, uint64_t data)
{
	const struct sample_context *latest = &collector->latest_context;

	if (latest->thread == thread && latest->cpu == cpu && latest->data == data &&
	    latest->region == collector->region)
		return collector->latest_labels;
	return add_context(collector,
			   (struct sample_context){thread, data, collector->region, cpu});
}

/* The amount, or 0 if `count` times it would not fit in the column's total. */
static inline uint64_t admit(struct collected_event *event, size_t column, uint64_t amount,
			     size_t count)
{
	uint64_t sum = 0;

	if (__builtin_mul_overflow(amount, count, &sum) ||
	    sum > INT64_MAX - event->totals[column]) {
		event->overflowed |= 1U << column;
		return 0;
	}
	event->totals[column] += sum;
	return amount;
}

static inline uint32_t find_row(struct collector *collector, struct sample_table *table,
				uint32_t labels, uint32_t cause, const uint32_t *frames,
				size_t depth)
{
	const size_t before = table->len;
	const uint32_t row = sample_table_find(
		table, &(struct profile_sample){.stack = sample_table_stack(table, frames, depth),
						.labels = labels,
						.cause = cause});

	collector->unchecked_rows += table->len - before;
	return row;
}

/* Adds `count` samples, and the sample's weight, to a stack. `wall` may be NULL. */
static inline void charge(struct collector *collector, struct thread *thread,
			  const struct sink_sample *sample, const uint32_t *frames, size_t depth,
			  uint64_t count, const struct wall_charge *wall)
{
	struct collected_event *event = &collector->events.at[sample->event];
	struct sample_table *table = &event->table;
	const uint32_t labels = find_context(
		collector, thread, sample->has_cpu ? sample->cpu + 1 : 0, sample->data_address);
	const uint32_t row =
		find_row(collector, table, labels, wall ? wall->cause : 0, frames, depth);
	const uint64_t at_ns = excess(sample->time_ns, collector->start_ns);
	uint64_t *sums = sample_table_values(table, row);
	uint64_t values[1 + COLLECTOR_MAX_GROUP];

	sums[0] += values[0] = admit(event, 0, count, 1);
	sums[1] += values[1] = admit(event, 1, sample->weight, 1);
	event->squares += (double)values[1] * (double)values[1] / (double)(count ?: 1);
	for (size_t i = 2; i < table->width; i++)
		sums[i] += values[i] =
			sample->others ? admit(event, i, sample->others[i - 2], 1) : 0;
	if (collector->keep_times && sample->time_ns)
		sample_table_add_time(table, row, at_ns, wall ? wall->length_ns : 0, values);
	if (wall && wall->counts_wait)
		sample_table_add_waits(table, row,
				       (struct sample_waits){1, wall->length_ns, at_ns,
							     at_ns ? 0 : wall->length_ns});
}

static void take_wall_charge(void *arg, const struct wall_charge *time)
{
	struct collector *collector = arg;
	const struct sink_sample *sample = &time->sample;

	charge(collector, processes_find(collector->processes, sample->pid, sample->tid).thread,
	       sample, time->frames, time->depth, time->count, time);
}

/* The kernel's half of the address space has the top bit set on every supported machine. */
static uint32_t branch_frame(struct collector *collector, const struct process *process,
			     uint64_t address)
{
	return address >> 63 ? processes_kernel_frame(collector->processes, address)
			     : processes_frame(collector->processes, process, address);
}

static void add_branch(struct collector *collector, const struct process *process,
		       const struct sink_branch *branch)
{
	const uint32_t ends[] = {branch_frame(collector, process, branch->to),
				 branch_frame(collector, process, branch->from)};
	const uint32_t row = find_row(collector, &collector->branches, 0, 0, ends, ARRAY_LEN(ends));
	uint64_t *values = sample_table_values(&collector->branches, row);

	values[0]++;
	values[1] += branch->mispredicted;
}

/* A sample with no time is taken to be recent. */
static bool is_early(const struct collector *collector, uint64_t time_ns)
{
	return time_ns ? time_ns < collector->from_ns : collector->from_ns == UINT64_MAX;
}

/* Fills in the collector's frames, and gives how many. */
static size_t find_stack(struct collector *collector, struct process *process,
			 const struct sink_sample *sample)
{
	uint32_t *frames = collector->frames;
	const size_t named = sample->kernel_names ? sample->kernel_names->len : 0;

	processes_advance(collector->processes, process, sample->time_ns);

	size_t depth = unwinder_walk(collector->unwinder, process, sample, frames);

	if (sample->source && sample->source->deepen && !sample->wakee &&
	    unwinder_ran_out(collector->unwinder))
		sample->source->deepen(sample->source);
	if (sample->source || sample->python)
		depth = splicer_splice(collector->splicer, process, sample, frames, depth);
	if (!named || named + depth > UNWIND_MAX_DEPTH)
		return depth;
	memmove(frames + named, frames, depth * sizeof(*frames));
	for (size_t i = 0; i < named; i++)
		frames[i] =
			processes_kernel_name(collector->processes, sample->kernel_names->at[i]);
	return named + depth;
}

static uint32_t add_waker(struct collector *collector, const struct sink_sample *sample)
{
	uint32_t *frames = collector->frames;

	if (!sample->in_interrupt) {
		const struct sampled_task task =
			processes_find(collector->processes, sample->pid, sample->tid);

		return causes_add_step(&collector->causes, task.thread, frames,
				       find_stack(collector, task.process, sample));
	}

	struct sink_sample inner = {.address = sample->address,
				    .kernel = true,
				    .kernel_returns = sample->kernel_returns};

	inner.kernel_returns.count = MIN(inner.kernel_returns.count, INTERRUPT_DEPTH);

	const size_t depth = unwinder_walk(collector->unwinder, NULL, &inner, frames);

	frames[depth] = FRAME_INTERRUPT;
	return causes_add_step(&collector->causes, NULL, frames, depth + 1);
}

static void take_sample(struct sink *sink, const struct sink_sample *sample)
{
	struct collector *collector = (struct collector *)sink;
	uint32_t *frames = collector->frames;
	struct sink_sample named;

	if (sample->wakee && wall_awaits(collector->wall, sample))
		wall_wake(collector->wall, sample, add_waker(collector, sample));
	if (sample->wakee || (is_early(collector, sample->time_ns) && !sample->leaving))
		return;
	collector->start_ns = collector->start_ns ?: sample->time_ns;
	collector->latest_ns = MAX(collector->latest_ns, sample->time_ns);

	const struct sampled_task task =
		processes_find(collector->processes, sample->pid, sample->tid);
	const size_t depth = find_stack(collector, task.process, sample);

	for (size_t i = 0; i < sample->branch_count; i++)
		add_branch(collector, task.process, &sample->branches[i]);
	if (collector->name_data && sample->data_address) {
		named = *sample;
		named.data_address =
			processes_datum(collector->processes, task.process, sample->data_address);
		sample = &named;
	}
	if (collector->wall)
		wall_add(collector->wall, sample, frames, depth);
	else
		charge(collector, task.thread, sample, frames, depth, sample->count ?: 1, NULL);
	check_memory(collector);
}

/* Moves an entry's hits to its sample. */
static void settle_entry(struct collector *collector, size_t index)
{
	struct flat_cache *flat = &collector->flat;
	const uint64_t hits = flat->entries[index].hits;

	if (!hits)
		return;

	uint64_t *values =
		sample_table_values(&collector->events.at[0].table, flat->samples[index]);

	values[0] += hits;
	values[1] += hits * flat->weight;
	flat->entries[index].hits = 0;
}

void collector_settle_flat(struct collector *collector)
{
	for (size_t i = 0; collector->flat.used && i < ARRAY_LEN(collector->flat.entries); i++)
		settle_entry(collector, i);
	collector->flat.used = false;
}

/* Kept out of line, so that the loop below holds its state in registers. */
__attribute__((noinline)) static void fill_entry(struct collector *collector,
						 const struct process *process, uint64_t address,
						 struct flat_entry *entry)
{
	const size_t index = (size_t)(entry - collector->flat.entries);
	const uint32_t frame = processes_frame(collector->processes, process, address);

	settle_entry(collector, index);
	collector->flat.samples[index] = find_row(collector, &collector->events.at[0].table,
						  collector->latest_labels, 0, &frame, 1);
	collector->flat.used = true;
}

static void take_flat(struct sink *sink, uint32_t pid, uint32_t tid, const uint64_t *addresses,
		      size_t count, uint64_t weight)
{
	struct collector *collector = (struct collector *)sink;
	struct flat_cache *flat = &collector->flat;

	if (is_early(collector, 0))
		return;

	const struct sampled_task task = processes_find(collector->processes, pid, tid);

	processes_advance(collector->processes, task.process, 0);

	const uint64_t labels = find_context(collector, task.thread, 0, 0);
	/* It is spread over all 64 bits, so that no two threads' addresses give one key. */
	const uint64_t salt =
		(labels * UINT64_C(0xd6e8feb86659fd93) + process_token(task.process)) *
		UINT64_C(0x9e3779b97f4a7c15);

	admit(&collector->events.at[0], 0, 1, count);
	weight = admit(&collector->events.at[0], 1, weight, count);
	collector->events.at[0].squares += (double)weight * (double)weight * (double)count;
	if (weight != flat->weight)
		collector_settle_flat(collector);
	flat->weight = weight;
	for (const uint64_t *at = addresses; at < addresses + count; at++) {
		const uint64_t key = *at + salt;
		struct flat_entry *entry = &flat->entries[key / 4 % ARRAY_LEN(flat->entries)];

		if (__builtin_expect(entry->key != key || !entry->hits, 0)) {
			fill_entry(collector, task.process, key - salt, entry);
			entry->key = key;
		}
		entry->hits++;
	}
	check_memory(collector);
}

static void take_window(struct sink *sink, const struct sink_window *window)
{
	struct collector *collector = (struct collector *)sink;
	struct processes *processes = collector->processes;

	if (is_early(collector, 0))
		return;

	const struct process *process = processes_find(processes, window->pid, window->tid).process;
	const uint32_t event = collector->events.at[window->event].first_part;
	const struct python_frame *python = window->python;

	/* In the interpreter, the function that it must lie within is Python's. */
	if (!python || !splicer_replaces(collector->splicer,
					 processes_frame(processes, process, window->from)))
		windows_add(&collector->windows, processes, process, event, window);
	else if (python[0].function == python[1].function &&
		 splicer_replaces(collector->splicer,
				  processes_frame(processes, process, window->to)))
		windows_add_at(&collector->windows, processes_python_frame(processes, python[0]),
			       event, window);
}

static void take_change(struct sink *sink, const struct sink_change *change)
{
	struct collector *collector = (struct collector *)sink;

	if (change->kind == SINK_REGION) {
		collector->region = intern_add_text(&collector->regions, change->name ?: "");
		return;
	}
	if (change->kind == SINK_MAP_DATA && !collector->name_data)
		return;
	if (change->kind == SINK_STATE && collector->wall) {
		wall_change(collector->wall, change);
		check_memory(collector);
	}
	processes_change(collector->processes, change);
}

struct collector *collector_new(const struct collector_config *config)
{
	struct collector *collector = xcalloc(1, sizeof(*collector));
	const uint64_t share = config->most_bytes ? 0 : memory_limit() / COLLECTOR_SHARE;

	collector->sink = (struct sink){take_change, take_sample, take_flat, take_window};
	collector->processes = processes_new(&config->host);
	collector->unwinder = unwinder_new(collector->processes);
	collector->splicer = splicer_new(collector->processes);
	if (config->wall_period_ns)
		collector->wall = wall_new(config->wall_period_ns, collector->processes,
					   &collector->causes, take_wall_charge, collector);
	collector->keep_times = config->keep_times;
	collector->name_data = config->name_data;
	collector->branches.width = 2;
	collector->most_bytes = config->most_bytes ?: MIN(share, COLLECTOR_MAX_BYTES);
	collector->thin_at = collector->most_bytes;
	collector->causes.most_bytes = collector->most_bytes / CAUSES_SHARE;
	processes_limit_frames(collector->processes, collector->most_bytes / FRAME_BYTES);
	intern_add_text(&collector->regions, "");
	return collector;
}

uint32_t collector_add_event(struct collector *collector, const struct collector_event *group,
			     size_t count)
{
	struct collected_event *event = vec_push(
		&collector->events,
		{.read = group->read, .turn = group->turn, .lap = group->lap, .calibration = 1});

	for (size_t i = 0; i < MIN(count, COLLECTOR_MAX_GROUP); i++) {
		strings_add(&event->names, "%s", group[i].name);
		strings_add(&event->units, "%s", group[i].unit);
	}
	event->table.width = 1 + event->names.len;
	event->period = group->period;
	event->in_windows = group->in_windows;
	while (!text_equal(collector->events.at[event->first_part].names.at[0], group->name))
		event->first_part++;
	vec_each(each, &collector->events)
		each->table.timeline.most_bytes =
			MIN(collector->most_bytes / 3, TIMELINE_MAX_BYTES) /
			MIN(collector->events.len, COLLECTOR_MAX_GROUP);
	return (uint32_t)collector->events.len - 1;
}

uint64_t collector_event_weight(const struct collector *collector, uint32_t event)
{
	return collector->events.at[event].totals[1];
}

void collector_calibrate(struct collector *collector, uint32_t event, double factor)
{
	collector->events.at[event].calibration = factor;
}

struct sink *collector_sink(struct collector *collector)
{
	return &collector->sink;
}

void collector_begin_drain(struct collector *collector, uint64_t now_ns)
{
	processes_begin_drain(collector->processes, now_ns);
}

uint64_t collector_patience_ns(const struct collector *collector)
{
	return processes_patience_ns(collector->processes);
}

static void set_span(struct collector *collector)
{
	if (collector->wall)
		wall_set_span(collector->wall, collector->from_ns,
			      collector->stop_ns ?: UINT64_MAX);
}

void collector_hold(struct collector *collector)
{
	collector->from_ns = UINT64_MAX;
	set_span(collector);
}

void collector_start(struct collector *collector, uint64_t now_ns)
{
	collector->from_ns = collector->start_ns = now_ns;
	set_span(collector);
}

void collector_stop(struct collector *collector, uint64_t now_ns)
{
	collector->stop_ns = now_ns;
	set_span(collector);
}

static void drop_samples(struct collector *collector)
{
	collector_settle(collector);
	vec_each(event, &collector->events) {
		sample_table_free(&event->table);
		memset(event->totals, 0, sizeof(event->totals));
		event->squares = 0;
		event->overflowed = 0;
	}
	sample_table_free(&collector->branches);
	windows_free(&collector->windows);
	collector_drop_contexts(collector);
	causes_clear(&collector->causes);
}

void collector_clear(struct collector *collector, uint64_t now_ns)
{
	if (collector->wall) {
		wall_flush(collector->wall, now_ns);
		wall_forget(collector->wall);
		collector->cleared_running_ns = wall_running_ns(collector->wall);
	}
	drop_samples(collector);
	collector->start_ns = now_ns;
	collector->dropped_data = 0;
	collector->thin_at = collector->most_bytes;
	collector->thinned_stacks = collector->thinned_labels = false;

	struct held_frames held =
		collector->wall ? wall_frames(collector->wall) : (struct held_frames){0};

	unwinder_free(collector->unwinder);
	splicer_free(collector->splicer);
	processes_forget(collector->processes, &held);
	collector->unwinder = unwinder_new(collector->processes);
	collector->splicer = splicer_new(collector->processes);
	vec_free(&held);
}

void collector_freep(struct collector **pointer)
{
	struct collector *collector = take(*pointer);

	if (!collector)
		return;
	drop_samples(collector);
	vec_each(event, &collector->events) {
		strings_free(&event->names);
		strings_free(&event->units);
	}
	vec_free(&collector->events);
	intern_free(&collector->regions);
	intern_free(&collector->contexts);
	wall_free(collector->wall);
	unwinder_free(collector->unwinder);
	splicer_free(collector->splicer);
	processes_free(collector->processes);
	free(collector);
}

bool collector_any_file(struct collector *collector, bool (*holds)(const char *path))
{
	for (uint32_t i = 0; i < processes_code_count(collector->processes); i++) {
		const struct code *code = processes_code_at(collector->processes, i);

		if (code->kind != CODE_FILE || !code->module || code->module->was_asked)
			continue;
		code->module->was_asked = true;
		collector->any_file = collector->any_file || holds(code->path);
	}
	return collector->any_file;
}

uint64_t collector_running_ns(const struct collector *collector)
{
	return wall_running_ns(collector->wall) - collector->cleared_running_ns;
}
