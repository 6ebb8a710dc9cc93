#include "profile/collector_state.h"

#include "base/clock.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>
#include <sys/utsname.h>

/* Data addresses need not repeat, so without a limit memory would grow with the run. */
enum {
	MOST_DATA_STACKS = 1 << 16
};

/* pprof wants the columns' names to differ. */
static void add_event(struct profile *profile, const struct collector_event *event)
{
	scoped(freep) char *name =
		profile_find_column(profile, event->name) < 0
			? xstrdup(event->name)
			: xasprintf("%s#%zu", event->name, profile->column_count);

	profile_add_column(profile, name, event->unit);
}

struct collector *collector_new(const struct collector_event *events, size_t count)
{
	struct collector *collector = xcalloc(1, sizeof(*collector));
	struct profile *profile = profile_new();

	profile_add_column(profile, COLUMN_SAMPLES, "count");
	for (size_t i = 0; i < MIN(count, COLLECTOR_MAX_EVENTS); i++)
		add_event(profile, &events[i]);
	profile->weight = 1;
	profile->sources = 1;
	profile->info.start_ns = clock_ns(CLOCK_REALTIME);
	collector->profile = profile;
	collector->arch = UNWIND_NATIVE;
	collector->stacks.width = profile->column_count;
	collector->start_ns = clock_ns(CLOCK_MONOTONIC);
	collector->to_ns = UINT64_MAX;
	collector_add_fixed(collector);
	return collector;
}

void collector_keep_times(struct collector *collector)
{
	collector->timeline.width = collector->stacks.width;
}

void collector_keep_waits(struct collector *collector, uint64_t period_ns)
{
	collector->wall.period = period_ns;
}

void collector_hold(struct collector *collector)
{
	collector->from_ns = UINT64_MAX;
}

void collector_start(struct collector *collector)
{
	collector->profile->info.start_ns = clock_ns(CLOCK_REALTIME);
	collector->from_ns = collector->start_ns = clock_ns(CLOCK_MONOTONIC);
}

void collector_stop(struct collector *collector, uint64_t now_ns)
{
	collector->to_ns = now_ns;
	collector->profile->info.duration_ns = now_ns - collector->start_ns;
}

/* A sample with no time is taken to be recent. */
static bool is_early(const struct collector *collector, uint64_t time_ns)
{
	return time_ns ? time_ns < collector->from_ns : collector->from_ns == UINT64_MAX;
}

void collector_freep(struct collector **pointer)
{
	struct collector *collector = take(*pointer);

	if (!collector)
		return;
	vec_each(frame, &collector->frames)
		cfi_rule_free(frame->rule);
	vec_each(code, &collector->codes) {
		module_free(code->module);
		jit_source_free(&code->jit);
	}
	wall_free(&collector->wall);
	intern_free(&collector->region_keys);
	vec_free(&collector->region_threads);
	vec_each(process, &collector->processes)
		vec_free(&process->space);
	intern_free(&collector->code_keys);
	intern_free(&collector->code_uses);
	intern_free(&collector->frame_keys);
	intern_free(&collector->pids);
	intern_free(&collector->tids);
	ledger_free(&collector->stacks);
	intern_free(&collector->timed_records);
	timeline_free(&collector->timeline);
	intern_free(&collector->branch_keys);
	vec_free(&collector->codes);
	vec_free(&collector->frames);
	vec_free(&collector->processes);
	vec_free(&collector->current_threads);
	vec_free(&collector->branches);
	vec_free(&collector->images);
	vec_free(&collector->threads);
	profile_free(collector->profile);
	free(collector);
}

static uint32_t add_stack(struct collector *collector, struct ledger_key *key)
{
	struct ledger *stacks = &collector->stacks;
	const size_t before = stacks->count;
	const uint32_t record = ledger_find(
		stacks, key, !key->data_address || collector->data_stacks < MOST_DATA_STACKS);

	if (key->data_address)
		collector->data_stacks += stacks->count - before;
	if (record != LEDGER_NONE)
		return record;
	key->data_address = 0;
	collector->dropped_data++;
	return ledger_find(stacks, key, true);
}

/* The amount, or 0 if `count` times it would not fit in the column's total. */
static uint64_t admit(struct collector *collector, size_t column, uint64_t amount, size_t count)
{
	const struct profile_column *columns = collector->profile->columns;
	uint64_t sum = 0;

	if (__builtin_mul_overflow(amount, count, &sum) ||
	    sum > INT64_MAX - collector->totals[column]) {
		profile_warn(collector->profile, "impossibly large counts of %s were left out",
			     profile_text(collector->profile, columns[column].name));
		return 0;
	}
	collector->totals[column] += sum;
	return amount;
}

/* The kernel's half of the address space has the top bit set on every supported machine. */
static uint32_t branch_frame(struct collector *collector, const struct process *process,
			     uint64_t address)
{
	return address >> 63 ? collector_kernel_frame(collector, address)
			     : collector_frame(collector, process, address);
}

static void add_branch(struct collector *collector, const struct process *process,
		       const struct sink_branch *branch)
{
	const struct branch_key key = {branch_frame(collector, process, branch->to),
				       branch_frame(collector, process, branch->from)};
	const uint32_t index = intern_add(&collector->branch_keys, &key, sizeof(key));

	if (index == collector->branches.len)
		vec_push(&collector->branches, {0});
	collector->branches.at[index].taken++;
	collector->branches.at[index].mispredicted += branch->mispredicted;
}

static uint32_t find_track(struct collector *collector, uint32_t record)
{
	return intern_add(&collector->timed_records, &record, sizeof(record));
}

void collector_charge(struct collector *collector, uint32_t record, uint64_t count,
		      const struct sink_sample *sample, uint64_t length_ns)
{
	uint64_t values[1 + COLLECTOR_MAX_EVENTS];

	values[0] = admit(collector, 0, count, 1);
	values[1] = admit(collector, 1, sample->weight, 1);
	for (size_t i = 2; i < collector->stacks.width; i++)
		values[i] = sample->others ? admit(collector, i, sample->others[i - 2], 1) : 0;
	for (size_t i = 0; i < collector->stacks.width; i++)
		collector->stacks.at[record + i] += values[i];
	if (collector->timeline.width && sample->time_ns)
		timeline_add(&collector->timeline, find_track(collector, record),
			     sample->time_ns - MIN(collector->start_ns, sample->time_ns), length_ns,
			     values);
}

void collector_add(struct collector *collector, const struct sink_sample *sample)
{
	if (is_early(collector, sample->time_ns) && !sample->leaving)
		return;

	const uint32_t thread = collector_thread(collector, sample->pid, sample->tid);
	const struct process *process =
		&collector->processes.at[collector->threads.at[thread].process];
	union stack_room stack;

	stack.key.data_address = sample->data_address;
	stack.key.thread = thread;
	stack.key.depth = collector_walk(collector, process, sample, stack.key.frames);
	if (collector->wall.period)
		wall_add(collector, sample, &stack.key);
	else
		collector_charge(collector, add_stack(collector, &stack.key), sample->count ?: 1,
				 sample, 0);
	for (size_t i = 0; i < sample->branch_count; i++)
		add_branch(collector, process, &sample->branches[i]);
}

/* Moves an entry's hits to its stack. */
static void settle_flat(struct collector *collector, size_t index)
{
	struct flat_cache *flat = &collector->flat;
	const uint64_t hits = flat->entries[index].hits;

	if (!hits)
		return;
	collector->stacks.at[flat->records[index]] += hits;
	collector->stacks.at[flat->records[index] + 1] += hits * flat->weight;
	flat->entries[index].hits = 0;
}

static void settle_all_flat(struct collector *collector)
{
	for (size_t i = 0; collector->flat.used && i < ARRAY_LEN(collector->flat.entries); i++)
		settle_flat(collector, i);
}

/* Kept out of line, so that the loop below holds its state in registers. */
__attribute__((noinline)) static void fill_flat(struct collector *collector, uint32_t thread,
						uint64_t address, struct flat_entry *entry)
{
	const size_t index = (size_t)(entry - collector->flat.entries);
	const uint32_t process = collector->threads.at[thread].process;
	union stack_room stack;

	settle_flat(collector, index);
	stack.key = (struct ledger_key){.thread = thread, .depth = 1};
	stack.key.frames[0] =
		collector_frame(collector, &collector->processes.at[process], address);
	collector->flat.records[index] = add_stack(collector, &stack.key);
	collector->flat.used = true;
}

void collector_add_flat(struct collector *collector, uint32_t pid, uint32_t tid,
			const uint64_t *addresses, size_t count, uint64_t weight)
{
	const uint32_t thread = collector_thread(collector, pid, tid);
	/* Tokens are spread over all 64 bits, so that no two threads' addresses give one key. */
	const uint64_t salt = collector->threads.at[thread].token * UINT64_C(0x9e3779b97f4a7c15);
	struct flat_cache *flat = &collector->flat;

	if (is_early(collector, 0))
		return;
	admit(collector, 0, 1, count);
	weight = admit(collector, 1, weight, count);
	if (weight != flat->weight)
		settle_all_flat(collector);
	flat->weight = weight;
	for (const uint64_t *at = addresses; at < addresses + count; at++) {
		const uint64_t key = *at + salt;
		struct flat_entry *entry = &flat->entries[key / 4 % ARRAY_LEN(flat->entries)];

		if (__builtin_expect(entry->key != key || !entry->hits, 0)) {
			fill_flat(collector, thread, key - salt, entry);
			entry->key = key;
		}
		entry->hits++;
	}
}

static void take_change(struct sink *sink, const struct sink_change *change)
{
	struct collector *collector = (struct collector *)sink;

	if (change->kind == SINK_MAP)
		collector_map(collector, change->pid, change->mapping);
	else if (change->kind == SINK_FORK)
		collector_fork(collector, change->parent, change->pid);
	else if (change->kind == SINK_EXEC)
		collector_exec(collector, change->pid);
	else if (change->kind == SINK_EXIT)
		collector_exit(collector, change->pid);
	else if (change->kind == SINK_NAME)
		collector_name(collector, change->pid, change->tid, change->name);
	else if (change->kind == SINK_REGION)
		collector->region = profile_add_string(collector->profile, change->name);
	else if (collector->wall.period)
		wall_change(collector, change);
}

static void take_sample(struct sink *sink, const struct sink_sample *sample)
{
	collector_add((struct collector *)sink, sample);
}

static void take_flat(struct sink *sink, uint32_t pid, uint32_t tid, const uint64_t *addresses,
		      size_t count, uint64_t weight)
{
	collector_add_flat((struct collector *)sink, pid, tid, addresses, count, weight);
}

struct sink *collector_sink(struct collector *collector)
{
	collector->sink = (struct sink){take_change, take_sample, take_flat};
	return &collector->sink;
}

bool collector_any_file(const struct collector *collector, bool (*holds)(const char *path))
{
	vec_each(code, &collector->codes)
		if (code->kind == CODE_FILE && holds(code->module->path))
			return true;
	return false;
}

uint64_t collector_count(const struct collector *collector)
{
	return collector->totals[0];
}

uint64_t collector_running_ns(const struct collector *collector)
{
	return collector->wall.running_ns;
}

static struct frame_use *find_uses(const struct collector *collector)
{
	struct frame_use *uses = xcalloc(collector->frames.len, sizeof(*uses));
	const struct ledger *stacks = &collector->stacks;

	for (size_t record = 0; record < stacks->len; record = ledger_next(stacks, record)) {
		const struct ledger_key *key = ledger_key(stacks, record);

		uses[key->frames[0]].leaf_samples += stacks->at[record];
		for (size_t depth = 0; depth < key->depth; depth++)
			uses[key->frames[depth]].used = true;
	}
	vec_each(entry, &collector->branch_keys.keys) {
		const struct branch_key *key = entry->bytes;

		uses[key->from].used = uses[key->to].used = true;
	}
	return uses;
}

static uint32_t add_labels(const struct collector *collector, const struct ledger_key *key,
			   uint32_t host)
{
	struct profile *profile = collector->profile;
	const struct thread *thread = &collector->threads.at[key->thread];
	const struct image *image = &collector->images.at[thread->image];
	const struct profile_label all[] = {
		{profile_add_string(profile, LABEL_HOST), host, 0},
		{profile_add_string(profile, LABEL_PID), 0, image->pid},
		{profile_add_string(profile, LABEL_TID), 0, thread->tid},
		{profile_add_string(profile, LABEL_PROCESS), image->name, 0},
		{profile_add_string(profile, LABEL_THREAD),
		 collector->threads.at[thread->whole].name ?: image->name, 0},
		{profile_add_string(profile, LABEL_REGION), thread->region, 0},
		{profile_add_string(profile, LABEL_DATA), 0, key->data_address},
	};
	struct profile_label known[ARRAY_LEN(all)];
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_LEN(all); i++) {
		if (all[i].text || all[i].number)
			known[count++] = all[i];
	}
	return profile_add_labels(profile, known, count);
}

static void copy_track(struct collector *collector, uint32_t record)
{
	const struct timeline *timeline = &collector->timeline;
	const uint32_t track = find_track(collector, record);
	uint64_t values[PROFILE_MAX_COLUMNS] = {0};

	timeline_widen(&collector->profile->timeline, timeline->slice_ns);
	timeline_each(entry, timeline, track) {
		memcpy(values, entry->values, timeline->width * sizeof(*values));
		profile_add_time(collector->profile, entry->slice * timeline->slice_ns, values);
	}
}

static void move_stacks(struct collector *collector, const uint32_t *locations)
{
	struct ledger *stacks = &collector->stacks;
	struct utsname machine = {0};
	const uint32_t host =
		uname(&machine) ? 0 : profile_add_string(collector->profile, machine.nodename);
	uint64_t values[PROFILE_MAX_COLUMNS] = {0};
	struct ledger_key labelled = {.thread = UINT32_MAX};
	uint32_t labels = 0;

	for (size_t record = 0; record < stacks->len; record = ledger_next(stacks, record)) {
		const struct ledger_key *key = ledger_key(stacks, record);
		const bool marked = key->frames[0] != FRAME_CUT && key->frames[0] < FIXED_FRAMES;
		uint32_t stack[COLLECTOR_MAX_DEPTH];

		if (key->thread != labelled.thread || key->data_address != labelled.data_address) {
			labels = add_labels(collector, key, host);
			labelled = *key;
		}
		for (size_t depth = 0; depth < key->depth; depth++)
			stack[depth] = locations[key->frames[depth]];

		const size_t leaf = marked ? wall_name_mark(collector, key, stack) : 0;

		memcpy(values, &stacks->at[record], stacks->width * sizeof(*values));
		profile_add_sample(collector->profile, labels, stack + leaf, key->depth - leaf,
				   values);
		if (collector->timeline.len)
			copy_track(collector, (uint32_t)record);
	}
	ledger_free(stacks);
}

static void copy_branches(const struct collector *collector, const uint32_t *locations)
{
	uint64_t values[PROFILE_MAX_COLUMNS] = {0};

	for (size_t i = 0; i < collector->branches.len; i++) {
		const struct branch_key *key = collector->branch_keys.keys.at[i].bytes;
		const uint32_t ends[] = {locations[key->to], locations[key->from]};

		values[collector->stacks.width] = collector->branches.at[i].taken;
		values[collector->stacks.width + 1] = collector->branches.at[i].mispredicted;
		profile_add_sample(collector->profile, 0, ends, ARRAY_LEN(ends), values);
	}
}

struct profile *collector_finish(struct collector *collector, const struct collector_needs *needs)
{
	struct profile *profile = collector->profile;

	settle_all_flat(collector);
	if (collector->to_ns == UINT64_MAX)
		collector_stop(collector, clock_ns(CLOCK_MONOTONIC));
	wall_end(collector);
	if (collector->branches.len) {
		profile_add_column(profile, COLUMN_BRANCHES, "count");
		profile_add_column(profile, COLUMN_MISPREDICTED, "count");
	}
	if (collector->dropped_data)
		profile_warn(profile,
			     "%" PRIu64 " samples lack their data address: only the first %d "
			     "distinct ones are kept",
			     collector->dropped_data, MOST_DATA_STACKS);

	scoped(freep) struct frame_use *uses = find_uses(collector);
	scoped(freep) uint32_t *locations = collector_locate(collector, uses, needs);

	move_stacks(collector, locations);
	copy_branches(collector, locations);
	return take(collector->profile);
}
