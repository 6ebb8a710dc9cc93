#include "sample/sentry.h"

#include "base/clock.h"
#include "base/cpuset.h"
#include "base/thread.h"
#include "target/tasks.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	PROMPT_NS = 150000, /* taking a sample and waking a thread never takes that long */
	SHORTEST_SLICE_NS = 100000,
	REST_US = 200,
	BURST_NS = 20000000,
	MOST_THREADS = 4, /* that are peeked at after one waking */
};

#define LOAD(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)

struct sentry_ring {
	struct perf_ring ring;
	uint64_t seen;
};

/* The thread must never wait for us, or the sampled one would run on. So it only tries the lock. */
struct sentry {
	struct sentry_orders *orders;
	struct sentry_ring rings[SENTRY_RINGS];
	size_t ring_count;
	pthread_t thread;
	pid_t tid;
	pthread_mutex_t peeking;
	bool real_time, stopping;
	struct sentry_peek *made, *returned; /* lists that both threads use, the newest first */

	/* The thread's. */
	struct sentry_peek *spare;
	struct peeker *peeker;
	uint64_t *record;
	uint64_t paid_ns; /* it rests until then, to use at most half of its CPU */
	long switches;    /* before it last went to sleep */

	/* Ours. */
	struct sentry_peek *first, **end;
	struct python_decoder *decoder;
};

static void push(struct sentry_peek **list, struct sentry_peek *peek)
{
	peek->next = LOAD(*list);
	while (!__atomic_compare_exchange_n(list, &peek->next, peek, true, __ATOMIC_RELEASE,
					    __ATOMIC_RELAXED))
		;
}

static struct sentry_peek *take_all(struct sentry_peek **list)
{
	return __atomic_exchange_n(list, NULL, __ATOMIC_ACQUIRE);
}

/* The latest few samples, in order of time. Only each thread's last can still be peeked at. */
struct glimpses {
	struct decoder_glimpse at[MOST_THREADS];
	size_t len;
};

static void add_glimpse(struct glimpses *glimpses, const struct decoder_glimpse *new)
{
	struct decoder_glimpse *at = glimpses->at;
	size_t gone = 0;

	while (gone < glimpses->len && at[gone].tid != new->tid)
		gone++;
	gone %= ARRAY_LEN(glimpses->at);
	if (gone < glimpses->len && at[gone].time_ns > new->time_ns)
		return;
	if (gone < glimpses->len)
		memmove(at + gone, at + gone + 1, (--glimpses->len - gone) * sizeof(*at));

	size_t place = glimpses->len++;

	for (; place && at[place - 1].time_ns > new->time_ns; place--)
		at[place] = at[place - 1];
	at[place] = *new;
}

static void read_sample(struct sentry *sentry, const struct perf_ring *ring, size_t start,
			size_t size, struct glimpses *glimpses)
{
	const struct decoder *decoder = sentry->orders->decoder;
	const struct perf_event_header *header = (const void *)(ring->data + start);
	struct decoder_glimpse glimpse;

	if (start + size > ring->size) {
		sentry->record = sentry->record ?: xcalloc(UINT16_MAX + 1, 1);
		memcpy(mempcpy(sentry->record, header, ring->size - start), ring->data,
		       size - (ring->size - start));
		header = (const void *)sentry->record;
	}

	const uint32_t event = ring->shared ? decoder_find_event(decoder, header) : ring->event;

	if (event != DECODER_UNKNOWN && decoder_glimpse(decoder, event, header, &glimpse))
		add_glimpse(glimpses, &glimpse);
}

/* The kernel may overwrite what we have already read, so no size is taken on trust. */
static void read_ring(struct sentry *sentry, struct sentry_ring *place, struct glimpses *glimpses)
{
	const struct perf_ring *ring = &place->ring;
	const uint64_t tail = LOAD(ring->page->data_tail), head = LOAD(ring->page->data_head);

	for (uint64_t at = MAX(place->seen, tail); at < head;) {
		struct perf_event_header header;

		memcpy(&header, ring->data + at % ring->size, sizeof(header));
		if (!header.size || header.size % sizeof(uint64_t) || header.size > ring->size)
			break;
		if (header.type == PERF_RECORD_SAMPLE)
			read_sample(sentry, ring, at % ring->size, header.size, glimpses);
		at += header.size;
	}
	place->seen = head;
	if (head - tail > ring->size / 2)
		eventfd_write(sentry->orders->alarm, 1);
}

static size_t bytes_of(const struct sentry_peek *peek)
{
	return sizeof(*peek) + (peek->peek.stack.cap + peek->peek.python.cap) * sizeof(uint64_t);
}

static bool is_recent(const struct decoder_glimpse *sample)
{
	return clock_ns(CLOCK_MONOTONIC) - sample->time_ns < PROMPT_NS;
}

/* A real-time thread comes at once, even if a hypervisor or a system call lets time pass. */
static bool outranks(const struct sentry *sentry, const struct decoder_glimpse *sample)
{
	const int policy = sentry->real_time ? sched_getscheduler((pid_t)sample->tid) : -1;
	const int plain = policy & ~SCHED_RESET_ON_FORK;

	return policy >= 0 && plain != SCHED_FIFO && plain != SCHED_RR && plain != SCHED_DEADLINE;
}

/* A change of its cpuset or affinity moves it, as does a CPU that goes offline. */
static bool is_at_post(const struct sentry *sentry)
{
	return sched_getcpu() == (int)sentry->rings->ring.cpu;
}

static bool post(const struct sentry *sentry)
{
	struct cpuset own = {0};

	cpuset_add(&own, (int)sentry->rings->ring.cpu);
	return sched_setaffinity(sentry->tid, sizeof(own), (const cpu_set_t *)&own) == 0;
}

static long count_switches(void)
{
	struct rusage usage = {0};

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

static bool has_stayed(const struct sentry *sentry, pid_t tid)
{
	struct task_state state;

	return !task_read(tid, tid, &state) && state.cpu == sentry->rings->ring.cpu;
}

/*
 * The sampled thread may have run if we lost the CPU, as at a page fault, or if another CPU took it
 * over. A long read or delay gives that time to happen, and a large frame may show no sign of it.
 */
static bool kept_waiting(const struct sentry *sentry, const struct decoder_glimpse *sample,
			 const struct peek *peek)
{
	return ((peek->stack.len * sizeof(uint64_t) <= sentry->orders->full_copy &&
		 is_recent(sample)) ||
		has_stayed(sentry, (pid_t)sample->tid)) &&
	       count_switches() == sentry->switches + 1 && is_at_post(sentry);
}

static void peek_at(struct sentry *sentry, const struct decoder_glimpse *sample)
{
	struct sentry_orders *orders = sentry->orders;
	const struct python_runtime *runtime =
		LOAD(orders->runtimes[sample->pid % SENTRY_RUNTIMES]) ?: LOAD(orders->latest);
	/* The kernel's copy also ends at a page that a large frame has not touched. */
	const bool deep = LOAD(orders->deep) || sample->copied == orders->full_copy;
	struct sentry_peek *peek = sentry->spare ?: take_all(&sentry->returned);
	const size_t before = peek ? bytes_of(peek) : 0;
	const bool is_full = LOAD(orders->bytes) > orders->most_bytes;

	sentry->spare = peek;
	if (!runtime && !deep)
		return;
	if (!peek && LOAD(orders->bytes) > orders->most_bytes / 2)
		eventfd_write(orders->alarm, 1);
	if (!peek && is_full)
		return;
	sentry->peeker = sentry->peeker ?: peeker_new();
	sentry->spare = peek = peek ?: xcalloc(1, sizeof(*peek));
	peek->peek.pid = sample->pid;
	peek->peek.tid = sample->tid;
	peek->peek.sp = sample->sp;
	peek->time_ns = sample->time_ns;
	peek->prompt = is_recent(sample) || outranks(sentry, sample);
	peek->decoded = false;

	/* We may give the place to another process meanwhile. A mixture of two finds nothing. */
	const struct python_runtime copy = runtime ? *runtime : (struct python_runtime){0};

	peeker_read(sentry->peeker, copy.known ? &copy : NULL,
		    deep && peek->prompt && !is_full ? sample->copied : SIZE_MAX, &peek->peek);
	__atomic_fetch_add(&orders->bytes, bytes_of(peek) - before, __ATOMIC_RELAXED);
	if (!peek->peek.stack.len && !peek->peek.python.len)
		return;
	peek->prompt = peek->prompt && kept_waiting(sentry, sample, &peek->peek);
	sentry->spare = peek->next;
	push(&sentry->made, peek);
}

/* With --wall, preempting a thread brings a second sample of it, and one peek serves both. */
static void look(struct sentry *sentry)
{
	const uint64_t start = clock_ns(CLOCK_MONOTONIC);
	struct glimpses samples;

	samples.len = 0;
	for (size_t i = 0; i < sentry->ring_count; i++)
		read_ring(sentry, &sentry->rings[i], &samples);
	/* At a high rate, deep stacks would leave the program no time. */
	if (sentry->paid_ns > start + BURST_NS)
		return;
	for (size_t i = 0; i < samples.len; i++) {
		/* Looking at its own samples would bring more of them, without end. */
		if (samples.at[i].tid == (uint32_t)sentry->tid)
			usleep(REST_US);
		else
			peek_at(sentry, &samples.at[i]);
	}
	sentry->paid_ns = MAX(sentry->paid_ns, start) + 2 * (clock_ns(CLOCK_MONOTONIC) - start);
}

/* Without privilege, a short time slice makes Linux 6.12 and later run a thread sooner. */
static bool give_priority(pid_t tid)
{
	const struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t runtime, deadline, period;
	} brief = {sizeof(brief), SCHED_OTHER, .nice = nice(0), .runtime = SHORTEST_SLICE_NS};

	if (syscall(SYS_sched_setscheduler, tid, SCHED_FIFO, &(struct sched_param){1}) == 0)
		return true;
	syscall(SYS_sched_setattr, tid, &brief, 0);
	return false;
}

static void *stand_guard(void *arg)
{
	struct sentry *sentry = arg;
	sigset_t waking;

	sigemptyset(&waking);
	sigaddset(&waking, SIGIO);
	while (!LOAD(sentry->stopping)) {
		sentry->switches = count_switches();
		if (sigwaitinfo(&waking, NULL) != SIGIO)
			continue;

		const bool locked = pthread_mutex_trylock(&sentry->peeking) == 0;

		look(sentry);
		if (locked)
			pthread_mutex_unlock(&sentry->peeking);
		if (!is_at_post(sentry))
			post(sentry);
	}
	return NULL;
}

struct sentry *sentry_start(struct sentry_orders *orders, const struct perf_ring *rings,
			    size_t count)
{
	struct sentry *sentry = xcalloc(1, sizeof(*sentry));

	*sentry = (struct sentry){orders, .ring_count = count, .peeking = PTHREAD_MUTEX_INITIALIZER,
				  .end = &sentry->first};
	for (size_t i = 0; i < count; i++)
		sentry->rings[i].ring = rings[i];
	if (!thread_start_quiet(&sentry->thread, stand_guard, sentry)) {
		free(sentry);
		return NULL;
	}
	/* It is set up from here, since the rings would fill while we waited for it. */
	sentry->tid = thread_tid(sentry->thread);
	sentry->real_time = give_priority(sentry->tid);
	if (!post(sentry))
		sentry_stop(take(sentry));
	return sentry;
}

static void free_peeks(struct sentry_peek *list)
{
	while (list) {
		scoped(freep) struct sentry_peek *peek = list;

		list = peek->next;
		peek_free(&peek->peek);
		vec_free(&peek->python);
	}
}

void sentry_stop(struct sentry *sentry)
{
	if (!sentry)
		return;
	__atomic_store_n(&sentry->stopping, true, __ATOMIC_RELEASE);
	pthread_kill(sentry->thread, SIGIO);
	pthread_join(sentry->thread, NULL);
	free_peeks(sentry->made);
	free_peeks(sentry->returned);
	free_peeks(sentry->spare);
	free_peeks(sentry->first);
	peeker_free(sentry->peeker);
	free(sentry->record);
	free(sentry->decoder);
	free(sentry);
}

/* Unlike wakeup_events, O_ASYNC can be turned on at any time, and covers inherited copies too. */
void sentry_listen(const struct sentry *sentry, int fd)
{
	if (fcntl(fd, F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, sentry->tid}) == 0)
		fcntl(fd, F_SETFL, O_ASYNC);
}

static void collect(struct sentry *sentry)
{
	struct sentry_peek *oldest = NULL;

	for (struct sentry_peek *peek = take_all(&sentry->made), *next; peek; peek = next) {
		next = peek->next;
		peek->next = oldest;
		oldest = peek;
	}
	for (*sentry->end = oldest; *sentry->end;)
		sentry->end = &(*sentry->end)->next;
}

static void decode(struct sentry *sentry, struct python_names *names, struct sentry_peek *peek)
{
	peek->decoded = true;
	peek->python.len = 0;
	if (!peek->peek.python.len)
		return;
	sentry->decoder = sentry->decoder ?: xcalloc(1, sizeof(*sentry->decoder));
	if (!python_decode(sentry->decoder, names, peek->peek.python.at, peek->peek.python.len,
			   &peek->python))
		peek->python.len = 0;
}

/* Using a peek again spares the thread page faults, but other sentries may need the room. */
static void give_back(struct sentry *sentry, struct sentry_peek *peek)
{
	struct sentry_orders *orders = sentry->orders;

	if (LOAD(orders->bytes) <= orders->most_bytes / 4 * 3) {
		push(&sentry->returned, peek);
		return;
	}
	__atomic_fetch_sub(&orders->bytes, bytes_of(peek), __ATOMIC_RELAXED);
	peek->next = NULL;
	free_peeks(peek);
}

struct sentry_peek *sentry_find(struct sentry *sentry, struct python_names *names, uint64_t time_ns)
{
	for (bool wait = true;;) {
		if (!sentry->first)
			collect(sentry);

		struct sentry_peek *peek = sentry->first;

		/* It may be under way. */
		if (!peek && wait) {
			pthread_mutex_lock(&sentry->peeking);
			pthread_mutex_unlock(&sentry->peeking);
			wait = false;
			continue;
		}
		if (peek && !peek->decoded)
			decode(sentry, names, peek);
		if (!peek || peek->time_ns >= time_ns)
			return peek;
		sentry->first = peek->next;
		sentry->end = sentry->first ? sentry->end : &sentry->first;
		give_back(sentry, peek);
	}
}
