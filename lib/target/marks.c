#include "target/marks.h"

#include "pmu/topology.h"

#include <unistd.h>

enum {
	LARGEST_RING = 256 << 10,
	LARGEST_RECORD = 64,
};

/* Each mark is an event on every CPU, since only such an event can be inherited and have a ring. */
struct mark_pair {
	struct perf_groups events; /* none once it is closed */
	pid_t tid;
	size_t owner;
	uint64_t first_id, second_id; /* the least of each mark's */
	uint64_t losses;              /* before it */
};

static int open_event(struct perf_groups *groups, pid_t tid, int cpu)
{
	const union event_attr attr = {
		.attr = {.type = PERF_TYPE_SOFTWARE,
			 .size = PERF_ATTR_SIZE_VER0,
			 .config = PERF_COUNT_SW_DUMMY,
			 .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_IDENTIFIER,
			 .sample_id_all = 1,
			 .disabled = !tid,
			 .inherit = tid != 0,
			 .context_switch = tid != 0,
			 .exclude_kernel = 1,
			 .exclude_hv = 1}};

	return perf_group_add(vec_push(groups, {0}), &attr, (struct perf_site){tid, cpu, false});
}

/* The rings are pmutool's own events, and count as locked memory. */
static void open_rings(struct marks *marks)
{
	struct topology topology;

	if (error_discard(topology_read(&topology)))
		return;
	marks->cpus = topology.online;
	for (size_t size = LARGEST_RING; size >= (size_t)getpagesize(); size /= 2) {
		int errnum = 0;

		cpuset_each(cpu, &marks->cpus) {
			errnum = errnum ?: open_event(&marks->rings, 0, cpu);
			errnum = errnum
					 ?: perf_group_map(&marks->rings.at[marks->rings.len - 1],
							   size);
		}
		if (!errnum)
			return;
		perf_groups_close(&marks->rings);
	}
}

/* Gives its first id. */
static uint64_t open_mark(const struct marks *marks, struct mark_pair *pair)
{
	const size_t first = pair->events.len;
	const struct perf_group *ring = marks->rings.at;

	cpuset_each(cpu, &marks->cpus) {
		if (!ring || open_event(&pair->events, pair->tid, cpu) ||
		    error_discard(
			    perf_group_redirect(&pair->events.at[pair->events.len - 1], ring++))) {
			perf_groups_close(&pair->events);
			break;
		}
	}
	return pair->events.len ? perf_group_id(&pair->events.at[first], 0) : 0;
}

size_t marks_begin(struct marks *marks, pid_t tid, size_t owner)
{
	struct mark_pair pair = {.tid = tid, .owner = owner};

	if (cpuset_empty(&marks->cpus))
		open_rings(marks);
	marks_read(marks);
	pair.losses = marks->losses;
	pair.first_id = open_mark(marks, &pair);
	if (!pair.events.len)
		return 0;
	vec_push(marks, pair);
	return marks->len;
}

void marks_end(struct marks *marks, size_t pair)
{
	if (pair)
		marks->at[pair - 1].second_id = open_mark(marks, &marks->at[pair - 1]);
	marks_read(marks);
}

void marks_close(struct marks *marks, size_t pair)
{
	if (pair)
		perf_groups_close(&marks->at[pair - 1].events);
}

static bool never_expires(void *object __attribute__((unused)))
{
	return false;
}

/* A mark is known by twice its pair's number, and one more if it is the second. */
static void note(struct marks *marks, uint32_t tid, uint64_t id)
{
	const size_t pair = count_up_to(marks->at, marks->len, first_id, id);
	struct indexes *shown = idmap_find(&marks->tasks, tid);

	if (!pair)
		return;

	const size_t mark = 2 * pair + (id >= marks->at[pair - 1].second_id);

	if (!shown)
		idmap_add(&marks->tasks, tid, shown = xcalloc(1, sizeof(*shown)), never_expires);
	if (!indexes_have(shown, mark))
		vec_push(shown, mark);
}

/* Records are whole words, so no word wraps round the ring's end. */
static const void *word_at(const struct perf_group *ring, uint64_t position)
{
	return ring->ring + (position & (ring->ring_size - 1));
}

void marks_read(struct marks *marks)
{
	vec_each(ring, &marks->rings) {
		const uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
		const uint64_t tail = ring->page->data_tail;

		for (uint64_t at = tail; at < head;) {
			const struct perf_event_header *header = word_at(ring, at);

			if (header->type == PERF_RECORD_SWITCH)
				note(marks, ((const uint32_t *)word_at(ring, at + 8))[1],
				     *(const uint64_t *)word_at(ring, at + 16));
			at += header->size;
		}
		__atomic_store_n(&ring->page->data_tail, head, __ATOMIC_SEQ_CST);
		/* The kernel would tell of a loss only with a later record. */
		marks->losses += __atomic_load_n(&ring->page->data_head, __ATOMIC_SEQ_CST) - tail >
				 ring->ring_size - LARGEST_RECORD;
	}
}

struct marks_shown marks_seen(const struct marks *marks, pid_t tid)
{
	const struct indexes *shown = idmap_find(&marks->tasks, (uint64_t)tid);
	struct marks_shown seen = {0};

	for (size_t i = 0; shown && i < shown->len; i++) {
		const struct mark_pair *pair = &marks->at[shown->at[i] / 2 - 1];

		if (pair->events.len)
			seen = (struct marks_shown){true, seen.is_whole || shown->at[i] % 2,
						    pair->owner};
	}
	return seen;
}

bool marks_are_sure(const struct marks *marks, size_t pair)
{
	return pair && marks->at[pair - 1].events.len &&
	       marks->at[pair - 1].losses == marks->losses;
}

static void free_shown(void *shown)
{
	vec_free((struct indexes *)shown);
	free(shown);
}

void marks_free(struct marks *marks)
{
	vec_each(pair, marks)
		perf_groups_close(&pair->events);
	vec_free(marks);
	perf_groups_close(&marks->rings);
	idmap_free(&marks->tasks, free_shown);
}
