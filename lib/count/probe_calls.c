#include "count/probe_calls.h"

#include "base/saturate.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

struct open_call {
	uint64_t frame;
	uint32_t function;
	bool is_counted;
};

/* Its record has the readings at its start. */
struct counted_call {
	uint32_t record, function;
	uint64_t cpu_ns;
	uint64_t started; /* the groups that have been read since it began */
};

static struct region_record *record_at(const struct probe_calls *calls, uint32_t index)
{
	return (void *)(calls->memory + region_record_offset(calls->layout->config, index));
}

static uint64_t *start_of(const struct probe_calls *calls, const struct counted_call *call)
{
	return record_at(calls, call->record)->words + calls->layout->config->words;
}

int probe_calls_open(struct probe_calls *calls, const struct probe_layout *layout)
{
	const size_t size = region_table_size(layout->config);

	*calls = (struct probe_calls){
		layout, .table = {memfd_create("calls", MFD_CLOEXEC), .config = layout->config}};
	if (calls->table.fd < 0 || ftruncate(calls->table.fd, (off_t)size))
		return errno;

	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, calls->table.fd, 0);

	if (memory == MAP_FAILED)
		return errno;
	calls->memory = memory;
	for (uint32_t i = 0; i < REGION_FIRST; i++)
		*record_at(calls, i)->name = '.';
	return 0;
}

void probe_calls_close(struct probe_calls *calls)
{
	if (calls->memory)
		munmap(calls->memory, region_table_size(calls->layout->config));
	closep(&calls->table.fd);
	region_table_free(&calls->table);
	intern_free(&calls->keys);
	vec_free(&calls->stack);
	vec_free(&calls->counted);
}

/*
 * A group that takes turns gives no sample while it is off its PMU. A call gets what the group
 * counted between its first and last samples in the call, as a share of the call's CPU time.
 */
static void measure(const struct probe_layout *layout, const uint64_t *start,
		    const struct counted_call *call, const struct probe_reading *now,
		    uint64_t *words)
{
	const struct region_config *config = layout->config;

	words[WORD_TIME] = excess(now->words[WORD_TIME], start[WORD_TIME]);
	for (uint32_t i = 0; i < config->group_count; i++) {
		const uint32_t first = config->groups[i].word;
		const bool has_started = call->started >> i & 1;

		words[first + WORD_GAP] = 0;
		for (uint32_t j = first + WORD_RUNNING;
		     j < first + WORD_VALUES + config->groups[i].count; j++)
			words[j] = has_started ? excess(now->words[j], start[j]) : 0;
		/* A function of one instruction begins and ends at one hit. Its 0 is a count. */
		words[first + WORD_RUNNING] |= has_started && !words[WORD_TIME];
		words[first + WORD_ENABLED] =
			MAX(words[first + WORD_RUNNING],
			    now->rotated >> i & 1 ? excess(now->cpu_ns, call->cpu_ns) : 0);
	}
}

void probe_calls_note(struct probe_calls *calls, const struct probe_reading *now)
{
	const struct region_config *config = calls->layout->config;

	/* An outer call has seen every reading that an inner one has. */
	for (size_t depth = calls->counted.len; depth--;) {
		struct counted_call *call = &calls->counted.at[depth];
		const uint64_t news = now->fresh & ~call->started;

		if (!news)
			break;
		for (uint32_t i = 0; i < config->group_count; i++) {
			const struct region_group *group = &config->groups[i];

			if (news >> i & 1)
				memcpy(start_of(calls, call) + group->word,
				       now->words + group->word,
				       (WORD_VALUES + (size_t)group->count) * sizeof(uint64_t));
		}
		call->started |= news;
	}
}

static uint32_t find_record(struct probe_calls *calls, uint32_t function)
{
	const size_t depth = calls->counted.len;
	uint32_t key[] = {depth ? calls->counted.at[depth - 1].record : REGION_ROOT, function};
	uint32_t number = intern_find(&calls->keys, key, sizeof(key));

	if (number != INTERN_NONE)
		return REGION_FIRST + number;

	const size_t count = calls->keys.keys.len;
	const bool is_spare = count >= REGION_PATHS_MAX || depth >= REGION_DEPTH_MAX ||
			      record_at(calls, key[0])->flags & REGION_SPARE;

	key[0] = is_spare ? REGION_LIFE : key[0];
	number = intern_add(&calls->keys, key, sizeof(key));
	if (number == count) {
		struct region_record *record = record_at(calls, REGION_FIRST + number);

		region_function_name(record->name, function);
		record->parent = is_spare ? REGION_ROOT : key[0];
		record->flags = is_spare ? REGION_OVERLAPS | REGION_SPARE : 0;
	}
	return REGION_FIRST + number;
}

static struct open_call *innermost(const struct probe_calls *calls)
{
	return &calls->stack.at[calls->stack.len - 1];
}

static void begin_call(struct probe_calls *calls, uint32_t function, uint64_t frame,
		       const struct probe_reading *now)
{
	vec_each(open, &calls->counted) {
		if (open->function != function)
			continue;

		const struct open_call *inner = innermost(calls);

		record_at(calls, open->record)->reentries++;
		/* Functions that go round by tail calls must not fill the stack. */
		calls->stack.len -= !inner->is_counted && inner->frame == frame;
		vec_push(&calls->stack, {frame, function, false});
		return;
	}

	const struct counted_call *call = vec_push(
		&calls->counted, {find_record(calls, function), function, now->cpu_ns, now->fresh});

	memcpy(start_of(calls, call), now->words, calls->layout->config->words * sizeof(uint64_t));
	vec_push(&calls->stack, {frame, function, true});
}

static const struct region *region_of(struct probe_calls *calls, uint32_t record)
{
	return region_table_find(&calls->table, calls->layout->tree, record);
}

static void log_span(struct probe_calls *calls, uint32_t record, struct region_range time)
{
	union {
		struct agent_span span;
		char bytes[sizeof(struct agent_span) + sizeof(time)];
	} log = {.span = {{RECORD_SPAN, sizeof(log)}, .word = WORD_TIME}};

	memcpy(log.bytes + sizeof(log.span), &time, sizeof(time));
	if (calls->layout->observer)
		agent_observe_span(calls->layout->observer, region_of(calls, record), &log.span);
}

/* A group that has been off its PMU in every call so far is shown as enabled and not running. */
static void keep_least(const struct region_config *config, uint64_t *least, const uint64_t *words)
{
	least[WORD_TIME] = MIN(least[WORD_TIME] ?: UINT64_MAX, words[WORD_TIME]);
	for (uint32_t i = 0; i < config->group_count; i++) {
		uint64_t *kept = least + config->groups[i].word;
		const uint64_t *call = words + config->groups[i].word;
		const bool is_first = !kept[WORD_RUNNING];

		for (uint32_t j = WORD_RUNNING;
		     call[WORD_RUNNING] && j < WORD_VALUES + (uint32_t)config->groups[i].count; j++)
			kept[j] = is_first ? call[j] : MIN(kept[j], call[j]);
		kept[WORD_ENABLED] = kept[WORD_RUNNING] ?: 1;
	}
}

/* Ends the innermost call. `now` is NULL if its end was not seen. */
static void end_call(struct probe_calls *calls, const struct probe_reading *now, bool leaves)
{
	if (!calls->stack.at[--calls->stack.len].is_counted)
		return;

	const struct counted_call *call = &calls->counted.at[--calls->counted.len];
	const uint32_t count = calls->layout->config->words;
	struct region_record *record = record_at(calls, call->record);
	const uint64_t *start = start_of(calls, call);
	uint64_t words[REGION_WORDS] = {0};

	if (!now) {
		record->strays++;
		return;
	}
	measure(calls->layout, start, call, now, words);
	for (uint32_t i = 0; i < count; i++)
		record->words[i] += words[i];
	if (calls->least)
		keep_least(calls->layout->config, calls->least, words);
	record->calls++;
	record->leaves += leaves;
	region_durations_add((void *)((char *)record + region_durations_offset(count)),
			     words[WORD_TIME]);
	log_span(calls, call->record,
		 (struct region_range){start[WORD_TIME], now->words[WORD_TIME]});
}

static void pass_site(struct probe_calls *calls, struct probe_site site, uint64_t frame,
		      const struct probe_reading *now)
{
	const enum site_kind kind = site.code.kind;

	while (calls->stack.len && innermost(calls)->frame <= frame) {
		const struct open_call *call = innermost(calls);
		const bool is_here = call->frame == frame;

		if (kind == SITE_ENTRY && is_here && site.has_loop &&
		    call->function == site.code.function)
			return;
		if (kind == SITE_ENTRY && is_here && site.code.is_jumped_to)
			break;
		end_call(calls,
			 kind == SITE_LANDING || (kind != SITE_ENTRY && is_here) ? now : NULL,
			 kind == SITE_LEAVE);
	}
	if (kind == SITE_ENTRY)
		begin_call(calls, site.code.function, frame, now);
}

void probe_calls_hit(struct probe_calls *calls, const struct uprobe *probe, const uint64_t *regs,
		     const struct probe_reading *now)
{
	for (const struct probe_site *site = probe->sites; site < probe->sites + probe->count;
	     site++) {
		const bool has_popped =
			site->code.kind == SITE_LANDING && probe->instruction.has_popped;

		if (site->code.kind == SITE_ENTRY ||
		    probe_is_taken(probe->instruction.condition, regs))
			pass_site(calls, *site, regs[0] - (has_popped ? sizeof(uint64_t) : 0), now);
	}
}

void probe_calls_excuse_fault(struct probe_calls *calls)
{
	vec_each(call, &calls->counted) {
		for (uint32_t i = 0; i < calls->layout->config->words; i++)
			start_of(calls, call)[i] += calls->layout->counts_faults[i];
	}
}

void probe_calls_end_all(struct probe_calls *calls, const struct probe_reading *now)
{
	while (calls->stack.len)
		end_call(calls, now, false);
}

static void add_open_call(const struct probe_calls *calls, const struct counted_call *call,
			  const struct probe_reading *now, struct region_total *total)
{
	const uint32_t count = calls->layout->config->words;
	const uint64_t *start = start_of(calls, call);
	uint64_t words[REGION_WORDS] = {0};

	measure(calls->layout, start, call, now, words);
	words[WORD_TIME] = region_nanoseconds(words[WORD_TIME]);
	for (uint32_t i = 0; i < count; i++)
		total->words[i] += words[i];
	total->open = xcalloc(count, sizeof(*total->open));
	total->open[WORD_TIME] = (struct region_range){start[WORD_TIME], now->words[WORD_TIME]};
}

struct thread_totals probe_calls_totals(struct probe_calls *calls,
					struct probe_totals_request request)
{
	const struct probe_layout *layout = calls->layout;
	const uint64_t birth[REGION_WORDS] = {[WORD_TIME] = request.born};
	const struct counted_call life = {.started = UINT64_MAX};

	measure(layout, birth, &life, request.now, record_at(calls, REGION_LIFE)->words);
	measure(layout, birth, &life, request.now, record_at(calls, REGION_ROOT)->words);
	record_at(calls, REGION_ROOT)->flags = request.is_final ? REGION_FINISHED : 0;
	/* About half of a call's cost falls inside it. */
	for (uint32_t i = 0; i < layout->config->words; i++) {
		record_at(calls, REGION_EMPTY)->words[i] = request.cost[i] / 2;
		record_at(calls, REGION_AROUND)->words[i] = request.cost[i] / 2 + request.cost[i];
	}

	struct thread_totals totals = thread_totals_read(layout->config, layout->tree,
							 calls->table.fd, 0, 0, TOTALS_FINAL);

	totals.is_current = true;
	vec_each(call, &calls->counted) {
		if (request.adds_open && call->record < totals.len)
			add_open_call(calls, call, request.now, &totals.at[call->record]);
	}
	return totals;
}

const struct region *probe_calls_innermost(struct probe_calls *calls)
{
	const size_t depth = calls->counted.len;

	return depth ? region_of(calls, calls->counted.at[depth - 1].record) : NULL;
}
