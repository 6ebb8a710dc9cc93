#include "target/attach.h"

#include "base/clock.h"
#include "base/text.h"
#include "target/marks.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
	WAIT_MS = 250, /* for threads to get a CPU */
	LEAST_PASSES = 8,
	PATIENCE_SECONDS = 3, /* after those */
};

/* A thread with events of its own. */
struct event_owner {
	struct target_thread thread;
	bool is_open, wants_marks;
	/*
	 * An event that is not inherited. Without one, the kernel swaps a task's events with its
	 * child's copies as it switches between them, and a group can then gain no member.
	 */
	struct perf_group anchor;
	size_t pair; /* of marks */
};

struct attaching {
	struct attachment *owners;
	struct task_family *family;
	const struct attach_calls *calls;
	struct marks marks;
	bool is_short;              /* of descriptors, so that there are no more marks or anchors */
	struct target_threads bare; /* known to have no events */
	struct target_threads opened; /* in this pass */
	size_t denied;                /* likewise */
};

/* What one listing has shown. */
struct attach_verdict {
	struct target_threads bare;
	struct intern suspects; /* the processes that may have created those */
	struct indexes torn;    /* the owners with an heir that has only a part */
	size_t doubtful;        /* newcomers that are not known to have everything */
};

/* A busy parent's anchor stays, since a swap could also hide a child from the start of counting. */
static void attaching_free(struct attaching *attaching)
{
	vec_each(owner, attaching->owners) {
		if (!(*owner)->wants_marks)
			perf_group_close(&(*owner)->anchor);
	}
	marks_free(&attaching->marks);
	vec_free(&attaching->bare);
	vec_free(&attaching->opened);
}

static void verdict_free(struct attach_verdict *verdict)
{
	vec_free(&verdict->bare);
	intern_free(&verdict->suspects);
	vec_free(&verdict->torn);
}

void attachment_free(struct attachment *attachment)
{
	vec_each(owner, attachment) {
		perf_group_close(&(*owner)->anchor);
		free(*owner);
	}
	vec_free(attachment);
	intern_free(&attachment->tids);
}

/* It counts nothing, but its enabled time is the thread's time on a CPU. Gives 0 or an errno. */
static int open_idle_event(struct perf_group *group, pid_t tid)
{
	const union event_attr attr = {.attr = {.type = PERF_TYPE_SOFTWARE,
						.size = PERF_ATTR_SIZE_VER0,
						.config = PERF_COUNT_SW_DUMMY,
						.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED,
						.exclude_kernel = 1,
						.exclude_hv = 1}};

	return perf_group_add(group, &attr, (struct perf_site){tid, .cpu = -1});
}

/* Since the event was opened, or UINT64_MAX if that is not known. */
static uint64_t cpu_time(const struct perf_group *idle)
{
	uint64_t words[2] = {0};

	return idle->len && perf_group_read(idle, 0, words, sizeof(words)) > 0 ? words[1]
									       : UINT64_MAX;
}

static bool is_busy(const struct target_thread *thread)
{
	struct task_state state;

	return !task_read(thread->pid, thread->tid, &state) && state.busy;
}

/* Leaves in the list those that did not sleep meanwhile. */
static void await_cpu_time(struct target_threads *threads, uint64_t deadline)
{
	scoped(perf_groups_close) struct perf_groups clocks = {0};
	size_t kept = 0;

	vec_each(thread, threads) {
		if (!is_busy(thread))
			continue;
		open_idle_event(vec_push(&clocks, {0}), thread->tid);
		threads->at[kept++] = *thread;
	}
	threads->len = kept;
	for (size_t i = 0; i < kept && clock_ns(CLOCK_MONOTONIC) < deadline;) {
		if (cpu_time(&clocks.at[i]) < NS_PER_MS && is_busy(&threads->at[i]))
			poll(NULL, 0, 1);
		else
			i++;
	}
}

/*
 * A fork never sleeps lightly, and all of its steps are short but the copying of memory. That holds
 * a lock, for which a read of the command line has to wait.
 */
void attach_await_forks(const struct target_threads *threads)
{
	const uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + WAIT_MS * NS_PER_MS;
	scoped(target_threads_free) struct target_threads busy = {0};

	vec_each(thread, threads)
		vec_push(&busy, *thread);
	await_cpu_time(&busy, deadline);
	vec_each(thread, &busy) {
		scoped(freep) char *path = xasprintf("/proc/%d/cmdline", thread->tid);
		scoped(closep) int fd = open(path, O_RDONLY | O_CLOEXEC);

		TEMP_FAILURE_RETRY(read(fd, &(char){0}, 1));
	}
	await_cpu_time(&busy, deadline);
}

/* The events that were asked for come first. `newest` is the lowest descriptor that was free. */
static void spare_descriptors(struct attaching *attaching, int newest)
{
	struct rlimit limit;

	if (attaching->is_short || newest < 0 || getrlimit(RLIMIT_NOFILE, &limit) ||
	    (rlim_t)newest < limit.rlim_cur / 4 * 3)
		return;
	attaching->is_short = true;
	vec_each(owner, attaching->owners) {
		marks_close(&attaching->marks, (*owner)->pair);
		perf_group_close(&(*owner)->anchor);
	}
}

static struct error *open_thread(struct attaching *attaching, const struct target_thread *thread)
{
	struct family_member *member = family_find(attaching->family, thread->pid);
	scoped(perf_group_close) struct perf_group anchor = {0};
	const int errnum = open_idle_event(&anchor, thread->tid);

	/* What is wrong with a task that was named is for open() to explain. */
	if (member->kinship != KIN_NAMED && (errnum == EACCES || errnum == EPERM))
		member->kinship = KIN_DENIED;
	attaching->denied += member->kinship == KIN_DENIED;
	if (member->kinship != KIN_NAMED && (errnum == ESRCH || !family_measures(member)))
		return NULL;

	const size_t number =
		intern_add(&attaching->owners->tids, &thread->tid, sizeof(thread->tid));

	if (number == attaching->owners->len)
		vec_push(attaching->owners, xcalloc(1, sizeof(struct event_owner)));

	struct event_owner *owner = attaching->owners->at[number];

	owner->thread = *vec_push(&attaching->opened, *thread);
	owner->is_open = true;
	spare_descriptors(attaching, perf_group_leader(&anchor));
	if (!attaching->is_short) {
		owner->anchor = anchor;
		anchor = (struct perf_group){0};
	}
	owner->pair = owner->wants_marks && !attaching->is_short
			      ? marks_begin(&attaching->marks, thread->tid, number)
			      : 0;
	TRY(attaching->calls->open(attaching->calls->arg, number, &owner->thread));
	marks_end(&attaching->marks, owner->pair);
	return NULL;
}

static struct error *open_bare(struct attaching *attaching)
{
	attaching->opened.len = attaching->denied = 0;
	vec_each(thread, &attaching->bare)
		TRY(open_thread(attaching, thread));
	attaching->bare.len = 0;
	return NULL;
}

static void do_over(struct attaching *attaching, size_t number)
{
	struct event_owner *owner = attaching->owners->at[number];

	if (!owner->is_open)
		return;
	attaching->calls->close(attaching->calls->arg, number);
	marks_close(&attaching->marks, owner->pair);
	perf_group_close(&owner->anchor);
	owner->is_open = false;
	owner->wants_marks = true;
	vec_push(&attaching->bare, owner->thread);
}

/* Until then its marks have had no occasion to show. One that has ended will show no more. */
static bool await_first_run(struct attaching *attaching, const struct target_thread *thread,
			    uint64_t deadline)
{
	struct task_state state;

	while (!task_read(thread->pid, thread->tid, &state) && !state.has_run) {
		marks_read(&attaching->marks);
		if (marks_seen(&attaching->marks, thread->tid).is_whole)
			break;
		if (clock_ns(CLOCK_MONOTONIC) > deadline)
			return false;
		poll(NULL, 0, 1);
	}
	marks_read(&attaching->marks);
	return true;
}

static void judge_newcomer(struct attaching *attaching, const struct target_thread *thread,
			   uint64_t deadline, struct attach_verdict *verdict)
{
	const bool has_run = await_first_run(attaching, thread, deadline);
	const struct marks_shown seen = marks_seen(&attaching->marks, thread->tid);
	const pid_t parent = family_find(attaching->family, thread->pid)->parent;

	verdict->doubtful += !seen.is_whole;
	if (seen.is_whole || !has_run)
		return;
	if (seen.is_marked) {
		vec_push(&verdict->torn, seen.owner);
		return;
	}
	vec_push(&verdict->bare, *thread);
	intern_add(&verdict->suspects, thread->tid == thread->pid ? &parent : &thread->pid,
		   sizeof(parent));
}

static struct error *judge(struct attaching *attaching, struct attach_verdict *verdict)
{
	scoped(target_threads_free) struct target_threads threads = {0};

	attach_await_forks(&attaching->opened);
	marks_read(&attaching->marks);
	TRY(family_list(attaching->family, &threads));

	const uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + WAIT_MS * NS_PER_MS;

	vec_each(thread, &threads) {
		if (intern_find(&attaching->owners->tids, &thread->tid, sizeof(thread->tid)) ==
		    INTERN_NONE)
			judge_newcomer(attaching, thread, deadline, verdict);
	}
	return NULL;
}

/* A newcomer with no mark may be the heir of any suspect that has run, and has no sure marks. */
static void carry_out(struct attaching *attaching, const struct attach_verdict *verdict)
{
	for (size_t i = 0; i < attaching->owners->len; i++) {
		const struct event_owner *owner = attaching->owners->at[i];

		if (intern_find(&verdict->suspects, &owner->thread.pid, sizeof(pid_t)) !=
			    INTERN_NONE &&
		    !marks_are_sure(&attaching->marks, owner->pair) && cpu_time(&owner->anchor))
			do_over(attaching, i);
	}
	vec_each(number, &verdict->torn)
		do_over(attaching, *number);
	vec_each(thread, &verdict->bare)
		vec_push(&attaching->bare, *thread);
}

struct error *attach_family(struct attachment *attachment, struct task_family *family,
			    const struct target_threads *threads, bool inherits,
			    const struct attach_calls *calls, struct strings *warnings)
{
	scoped(attaching_free) struct attaching attaching = {attachment, family, .calls = calls};
	uint64_t deadline = UINT64_MAX;

	vec_each(thread, threads)
		TRY(open_thread(&attaching, thread));
	for (int pass = 1; inherits && family->at->task.whole_process; pass++) {
		scoped(verdict_free) struct attach_verdict verdict = {0};

		TRY(judge(&attaching, &verdict));
		if (!verdict.doubtful)
			break;
		if (pass == LEAST_PASSES)
			deadline = clock_ns(CLOCK_MONOTONIC) + PATIENCE_SECONDS * NS_PER_SECOND;
		if (clock_ns(CLOCK_MONOTONIC) > deadline) {
			strings_add(
				warnings,
				"the target starts tasks faster than pmutool can attach to them, "
				"so up to %zu may be missing, with all that they start",
				verdict.doubtful);
			break;
		}
		carry_out(&attaching, &verdict);
		TRY(open_bare(&attaching));
		/* Another user's processes may come without end. */
		if (attaching.denied == verdict.doubtful && !attaching.opened.len)
			break;
	}
	family_warn(family, warnings);
	return NULL;
}
