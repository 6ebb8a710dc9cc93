#include "count/probe_thread.h"

#include "base/clock.h"
#include "base/saturate.h"

#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

enum {
	RING_MOST = 8 << 20, /* a thread that does nothing but calls fills it in some 100 ms */
	RING_LEAST = 128 << 10,
	WAKE_BYTES = 32 << 10,
	READ_MOST = 16 << 10, /* the kernel's limit on a group's reading */
	CALIBRATION_PAIRS = 16,
};

/* In the kernel's order. The group's values follow, and then the rest of a probe's sample. */
struct sample_head {
	struct perf_event_header header;
	uint64_t id, time;
	struct group_head {
		uint64_t count, enabled, running;
	} group;
};

struct sample_tail {
	struct probe_raw raw;
	uint64_t abi, regs[PROBE_REGS];
};

struct exit_record {
	struct perf_event_header header;
	uint32_t ids[4];
	uint64_t time;
};

struct name_record {
	struct perf_event_header header;
	pid_t pid, tid;
	char name[];
};

struct mapping_record {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t start, size, offset;
	char name[];
};

/* A table's times are in the units of agent_clock(). */
static uint64_t table_time(uint64_t ns)
{
#ifdef __powerpc64__
	const uint64_t scale = UINT64_C(1) << 40;

	return (uint64_t)((unsigned __int128)ns * scale / region_nanoseconds(scale));
#else
	return ns;
#endif
}

uint64_t probe_clock(void)
{
	return table_time(clock_ns(CLOCK_MONOTONIC));
}

static uint32_t group_count(const struct probe_plan *plan)
{
	return MAX(plan->layout.config->group_count, plan->layout.steady + 1);
}

static uint32_t event_count(const struct probe_plan *plan, uint32_t group)
{
	const struct region_config *config = plan->layout.config;

	return group < config->group_count ? config->groups[group].count : 0;
}

static bool takes_turns(const struct probe_plan *plan, uint32_t group)
{
	return group < plan->core_groups && plan->core_groups > 1;
}

/* The clock leads its group, but comes last in one of the core's, whose PMU may need the lead. */
static uint32_t place_of_clock(const struct probe_plan *plan, uint32_t group)
{
	return group < plan->core_groups ? event_count(plan, group) : 0;
}

void probe_plan_make(struct probe_plan *plan, const struct region_plan *regions)
{
	const struct region_config *config = &regions->shared.config;

	/* No other PMU of a thread's ever has to take a group off. */
	*plan = (struct probe_plan){{config, .steady = regions->core_groups},
				    .core_groups = regions->core_groups};
	for (uint32_t i = 0; i < config->group_count; i++) {
		const struct region_group *group = &config->groups[i];

		for (uint32_t j = 0; j < group->count; j++) {
			const struct perf_event_attr *attr =
				&config->attrs[group->first_event + j].attr;

			plan->layout.counts_faults[group->word + WORD_VALUES + j] =
				attr->type == PERF_TYPE_SOFTWARE && !attr->exclude_user &&
				(attr->config == PERF_COUNT_SW_PAGE_FAULTS ||
				 attr->config == PERF_COUNT_SW_PAGE_FAULTS_MIN);
		}
	}
}

static union event_attr clock_attr(uint64_t period)
{
	return (union event_attr){.attr = {.type = PERF_TYPE_SOFTWARE,
					   .size = sizeof(struct perf_event_attr),
					   .config = PERF_COUNT_SW_TASK_CLOCK,
					   .sample_period = period}};
}

/* Every member must have the same clock. */
static int add_member(struct probed_thread *thread, uint32_t number, union event_attr full,
		      enum probe_start start)
{
	struct perf_group *group = &thread->groups.at[number];
	struct perf_event_attr *attr = &full.attr;

	attr->read_format =
		PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	attr->use_clockid = 1;
	attr->clockid = CLOCK_MONOTONIC;
	attr->disabled = !group->len;
	if (group->len)
		attr->pinned = attr->exclusive = 0;
	attr->enable_on_exec = !group->len && start == PROBE_START_AT_EXEC;
	attr->watermark = 1;
	attr->wakeup_watermark = WAKE_BYTES;
	if (attr->sample_period)
		attr->sample_type |= PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TIME | PERF_SAMPLE_READ;
	/* The ring's owner tells of the thread's name and end, and of what it maps. */
	attr->mmap = attr->task = attr->comm = !group->len && number == thread->plan->layout.steady;
	return perf_group_add(group, &full, (struct perf_site){thread->tid, .cpu = -1});
}

static struct perf_group *ring_of(const struct probed_thread *thread)
{
	return &thread->groups.at[thread->plan->layout.steady];
}

/* Sends the samples of the group's newest member to the thread's ring. */
static int send_to_ring(struct probed_thread *thread, uint32_t number)
{
	const struct perf_group *group = &thread->groups.at[number];
	const struct perf_group member = {&group->at[group->len - 1], .len = 1};
	scoped(error_freep) struct error *error = perf_group_redirect(&member, ring_of(thread));

	vec_push(&thread->members, {perf_group_id(&member, 0), number});
	return error ? error->errnum : 0;
}

/*
 * A sample's own times are its member's, which may have joined late. So the clock gives the time
 * for which the group has run. If that takes turns, it also samples, for the sake of long calls.
 */
static int open_group(struct probed_thread *thread, uint32_t number, enum probe_start start)
{
	const struct probe_plan *plan = thread->plan;
	const struct region_config *config = plan->layout.config;
	const union event_attr clock = clock_attr(takes_turns(plan, number) ? NS_PER_MS : 0);
	const bool clock_leads = !place_of_clock(plan, number);
	int errnum = clock_leads ? add_member(thread, number, clock, start) : 0;
	union event_attr attr;

	for (uint32_t i = 0; !errnum && i < event_count(plan, number); i++) {
		memcpy(&attr, &config->attrs[config->groups[number].first_event + i], sizeof(attr));
		errnum = add_member(thread, number, attr, start);
	}
	return errnum || clock_leads ? errnum : add_member(thread, number, clock, start);
}

/* The first few threads get the largest rings. */
static int map_ring(struct probed_thread *thread, size_t others)
{
	size_t size = RING_MOST;
	int errnum;

	for (; others >= 4 && size > RING_LEAST; others /= 2)
		size /= 2;
	while ((errnum = perf_group_map(ring_of(thread), size)) && size > RING_LEAST)
		size /= 2;
	return errnum;
}

int probed_thread_open(struct probed_thread *thread, const struct probe_plan *plan, pid_t tid,
		       enum probe_start start, size_t others)
{
	*thread = (struct probed_thread){plan, tid, .born = probe_clock()};

	int errnum = probe_calls_open(&thread->calls, &plan->layout);

	for (uint32_t i = 0; !errnum && i < group_count(plan); i++) {
		vec_push(&thread->groups, {0});
		errnum = open_group(thread, i, start);
	}
	errnum = errnum ?: map_ring(thread, others);
	for (uint32_t i = 0; !errnum && i < group_count(plan); i++)
		errnum = takes_turns(plan, i) ? send_to_ring(thread, i) : 0;
	if (!errnum && start == PROBE_START_NOW &&
	    error_discard(perf_groups_enable(&thread->groups, true)))
		errnum = EIO;
	return errnum;
}

/*
 * A new member of a running group starts only when the kernel next schedules the leader's PMU. A
 * new event of that PMU makes it do so at once, and with no gap in the group's counts.
 */
static void reschedule_clocks(const struct probed_thread *thread)
{
	const union event_attr attr = clock_attr(0);
	const int fd = perf_open(&attr, (struct perf_site){thread->tid, .cpu = -1}, -1);

	if (fd >= 0)
		close(fd);
}

int probed_thread_add_set(struct probed_thread *thread, uint64_t id)
{
	union event_attr attr = probe_attr(id);
	int errnum = 0;

	attr.attr.sample_type = PERF_SAMPLE_RAW | PERF_SAMPLE_REGS_USER;
	attr.attr.sample_regs_user = PROBE_REGS_MASK;
	for (uint32_t i = 0; !errnum && i < thread->groups.len; i++)
		errnum = add_member(thread, i, attr, PROBE_START_NOW) ?: send_to_ring(thread, i);
	reschedule_clocks(thread);
	thread->sets++;
	return errnum;
}

void probed_thread_close(struct probed_thread *thread)
{
	perf_groups_close(&thread->groups);
	vec_free(&thread->members);
	probe_calls_close(&thread->calls);
}

int probed_thread_descriptor(const struct probed_thread *thread)
{
	return perf_group_leader(ring_of(thread));
}

/* Gives how many hits the group's members have had. */
static uint64_t take_values(const struct probe_plan *plan, uint32_t number,
			    const struct group_head *head, struct probe_reading *reading)
{
	const uint64_t *values = (const uint64_t *)(head + 1);
	const uint32_t count = event_count(plan, number);
	const uint32_t clock = place_of_clock(plan, number);
	uint64_t hits = 0;

	if (count) {
		uint64_t *words = reading->words + plan->layout.config->groups[number].word;

		words[WORD_RUNNING] = values[clock];
		memcpy(words + WORD_VALUES, values + !clock, count * sizeof(*values));
	}
	if (number == plan->layout.steady)
		reading->cpu_ns = values[clock];
	reading->fresh |= UINT64_C(1) << number;
	reading->rotated |= (uint64_t)(head->running < head->enabled) << number;
	for (uint64_t i = count + 1; i < head->count; i++)
		hits += values[i];
	return hits;
}

static uint64_t all_groups(const struct probed_thread *thread)
{
	return (UINT64_C(1) << thread->groups.len) - 1;
}

/* A hit that the steady group's sample is missing from will be found to be lost. */
static void finish_hit(struct probed_thread *thread)
{
	struct probe_reading *now = &thread->now;

	probe_calls_note(&thread->calls, now);
	if (thread->hit && now->fresh >> thread->plan->layout.steady & 1) {
		now->rotated |= all_groups(thread) & ~now->fresh;
		probe_calls_hit(&thread->calls, &thread->plan->probes->at[thread->hit - 1],
				thread->regs, now);
	}
	thread->hit = 0;
	now->fresh = 0;
}

/* Any open call may have ended at a hit that was lost. */
static void expect_hits(struct probed_thread *thread, uint64_t hits)
{
	if (hits <= thread->hits)
		return;
	thread->lost += hits - thread->hits;
	thread->hits = hits;
	probe_calls_end_all(&thread->calls, NULL);
}

static void take_sample(struct probed_thread *thread, const struct sample_head *sample)
{
	const struct probe_plan *plan = thread->plan;
	const struct probed_member *member = NULL;

	vec_each(each, &thread->members)
		member = each->id == sample->id ? each : member;
	if (!member)
		return;

	const size_t size = sizeof(*sample) + sample->group.count * sizeof(uint64_t);
	const struct sample_tail *tail = (const void *)((const char *)sample + size);
	const bool is_hit =
		sample->header.size >= size + sizeof(*tail) && tail->raw.number < plan->probes->len;
	const uint32_t hit = is_hit ? tail->raw.number + 1 : 0;

	if (thread->hit && (hit != thread->hit || thread->now.fresh >> member->group & 1))
		finish_hit(thread);

	const uint64_t hits = take_values(plan, member->group, &sample->group, &thread->now);

	thread->hit = hit;
	if (hit && member->group == plan->layout.steady) {
		expect_hits(thread, hits - 1);
		thread->hits = hits;
		thread->now.words[WORD_TIME] = table_time(sample->time);
		memcpy(thread->regs, tail->regs, sizeof(thread->regs));
	}
	if (!hit || thread->now.fresh == all_groups(thread))
		finish_hit(thread);
}

static void take_record(struct probed_thread *thread, const struct perf_event_header *header)
{
	if (header->type == PERF_RECORD_SAMPLE) {
		take_sample(thread, (const void *)header);
		return;
	}

	const struct name_record *named = (const void *)header;

	finish_hit(thread);
	if (header->type == PERF_RECORD_COMM && named->tid == thread->tid)
		snprintf(thread->name, sizeof(thread->name), "%.15s", named->name);
	if (header->type == PERF_RECORD_EXIT)
		thread->died = MIN(thread->died ?: UINT64_MAX,
				   table_time(((const struct exit_record *)header)->time));
	/* The kernel maps this for a process's first step over a probe, which then faults it in. */
	if (header->type == PERF_RECORD_MMAP &&
	    strcmp(((const struct mapping_record *)header)->name, "[uprobes]") == 0)
		probe_calls_excuse_fault(&thread->calls);
}

void probed_thread_drain(struct probed_thread *thread)
{
	const struct perf_group *ring = ring_of(thread);
	const uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
	uint64_t wrapped[(UINT16_MAX + 1) / sizeof(uint64_t)];

	for (uint64_t tail = ring->page->data_tail; tail != head;) {
		const size_t offset = tail & (ring->ring_size - 1), room = ring->ring_size - offset;
		const struct perf_event_header *header = (const void *)(ring->ring + offset);
		const size_t size = header->size;

		if (size > room) {
			memcpy(wrapped, header, room);
			memcpy((char *)wrapped + room, ring->ring, size - room);
			header = (const void *)wrapped;
		}
		take_record(thread, header);
		tail += size;
		__atomic_store_n(&ring->page->data_tail, tail, __ATOMIC_RELEASE);
	}
}

/* Gives how many hits there had been. A later sample may have overtaken the reading. */
static uint64_t read_groups(struct probed_thread *thread, struct probe_reading *reading)
{
	union {
		struct group_head head;
		char bytes[READ_MOST];
	} buffer;
	uint64_t hits = 0;

	*reading = (struct probe_reading){.words[WORD_TIME] = probe_clock()};
	for (uint32_t i = 0; i < thread->groups.len; i++) {
		if (perf_group_read(&thread->groups.at[i], 0, &buffer, sizeof(buffer)) <= 0) {
			reading->rotated |= UINT64_C(1) << i;
			continue;
		}

		const uint64_t found = take_values(thread->plan, i, &buffer.head, reading);

		hits = i == thread->plan->layout.steady ? found : hits;
	}
	probed_thread_drain(thread);
	if (thread->now.fresh >> thread->plan->layout.steady & 1)
		finish_hit(thread);
	reading->words[WORD_TIME] = thread->died ?: reading->words[WORD_TIME];
	for (uint32_t i = 0; i < thread->plan->layout.config->words; i++)
		reading->words[i] = MAX(reading->words[i], thread->now.words[i]);
	reading->cpu_ns = MAX(reading->cpu_ns, thread->now.cpu_ns);
	reading->rotated |= thread->now.rotated;
	return hits;
}

bool probed_thread_read(struct probed_thread *thread, struct probe_reading *reading)
{
	const uint64_t hits = read_groups(thread, reading);

	return hits <= thread->hits;
}

void probed_thread_settle(struct probed_thread *thread)
{
	struct probe_reading reading;

	expect_hits(thread, read_groups(thread, &reading));
	thread->hit = 0;
	thread->now = reading;
	thread->now.fresh = 0;
}

void probed_thread_drop_sets(struct probed_thread *thread)
{
	probed_thread_settle(thread);
	probe_calls_end_all(&thread->calls, &thread->now);
	thread->members.len = 0;
	for (uint32_t i = 0; i < thread->groups.len; i++) {
		struct perf_group *group = &thread->groups.at[i];

		while (group->len > event_count(thread->plan, i) + 1)
			close(group->at[--group->len]);
		if (takes_turns(thread->plan, i))
			vec_push(&thread->members, {perf_group_id(group, group->len - 1), i});
	}
	thread->sets = thread->hits = 0;
}

/*
 * The kernel emulates some instructions, and takes a second trap to step over the others. So these
 * stand for a call's two sites: most functions begin with a store, and end with a return.
 */
static __attribute__((noinline)) void like_entry(volatile int *place)
{
	*place = 0;
}

static __attribute__((noinline)) void like_return(void)
{
	__asm__ volatile("");
}

/* A hit of like_entry() ends one call and begins the next, so a call spans one hit of each. */
struct error *probe_calibrate(const struct probe_plan *plan, struct prober *prober, uint64_t *cost)
{
	const struct uprobe probe = {
		.count = 2, .sites = {{.code.kind = SITE_RETURN}, {.code.kind = SITE_ENTRY}}};
	void (*enter)(volatile int *) = like_entry, (*leave)(void) = like_return;
	const uint64_t set =
		prober_probe_self(prober, (const uintptr_t[]){(uintptr_t)enter, (uintptr_t)leave},
				  (struct uprobe[]){probe, {.count = 0}}, 2);
	struct probe_plan quiet = *plan;
	struct probed_thread thread;

	if (!set && (errno == EACCES || errno == EPERM))
		return error_hint(error_errno(errno, "cannot open one of the kernel's probes"),
				  "run as root, or with CAP_PERFMON");
	if (!set && errno == ENOSYS)
		return error_hint(
			error_new(ERROR_UNSUPPORTED,
				  "this kernel cannot put several probes in one event"),
			"use Linux 5.4 or later, or count a command that can load the agent");
	/* The target's own probes will tell if something else is amiss. */
	if (!set)
		return NULL;
	quiet.layout.observer = NULL;

	const int errnum = probed_thread_open(&thread, &quiet, 0, PROBE_START_NOW, SIZE_MAX)
				   ?: probed_thread_add_set(&thread, set);

	thread.calls.least = cost;
	/* The compiler must not know the functions. */
	__asm__("" : "+r"(enter), "+r"(leave));
	for (int i = 0, place; !errnum && i < CALIBRATION_PAIRS; i++) {
		enter(&place);
		leave();
	}
	if (!errnum)
		probed_thread_drain(&thread);
	probed_thread_close(&thread);
	return errnum ? error_errno(errnum, "cannot read these events at a probe") : NULL;
}
