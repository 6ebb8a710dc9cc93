#include "count/probe_round.h"

#include "base/text.h"
#include "symbol/procfs.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/epoll.h>
#include <sys/param.h>

enum {
	WAKES_AT_ONCE = 64,
	CHURN_AS_OTHERS = 16,
};

struct followed_process {
	pid_t pid;
	struct probed_process probed;
	size_t threads;
	bool is_unwatched; /* some thread of it may load a library without being held */
};

struct followed_thread {
	struct probed_thread probed;
	struct observed_thread observed;
	struct followed_process *process;
	bool was_cut; /* it was still running when counting ended */
};

static void leave_process(struct followed_thread *thread)
{
	struct followed_process *process = take(thread->process);

	if (!process || --process->threads)
		return;
	probed_process_free(&process->probed);
	free(process);
}

/* `is_new` starts a process afresh, as its first thread and an exec do. */
static void join_process(struct probe_round *round, struct followed_thread *thread, pid_t pid,
			 bool is_new)
{
	struct followed_process *process = NULL;

	leave_process(thread);
	vec_each(other, &round->threads) {
		if (!is_new && (*other)->process && (*other)->process->pid == pid)
			process = (*other)->process;
	}
	thread->process = process ?: xcalloc(1, sizeof(*process));
	thread->process->pid = pid;
	thread->process->threads++;
}

static void free_thread(struct followed_thread *thread)
{
	leave_process(thread);
	probed_thread_close(&thread->probed);
	observed_thread_free(&thread->observed);
	free(thread);
}

static void name_thread(const struct probe_round *round, struct followed_thread *thread)
{
	struct target_thread *id = &thread->observed.id;
	scoped(freep) char *name = round->context->request->per_thread
					   ? procfs_text((uint32_t)thread->probed.tid, "comm")
					   : NULL;

	id->tid = thread->probed.tid;
	if (name)
		snprintf(id->name, sizeof(id->name), "%.*s", (int)strcspn(name, "\n"), name);
}

static void observe_thread(struct probe_round *round, struct followed_thread *thread,
			   struct probe_totals_request request)
{
	if (*thread->probed.name)
		memcpy(thread->observed.id.name, thread->probed.name, sizeof(thread->probed.name));
	request.born = thread->probed.born;
	request.cost = round->cost;
	thread_totals_free(&thread->observed.now);
	thread->observed.now = probe_calls_totals(&thread->probed.calls, request);
	if (thread->observed.now.damaged)
		count_log_warn(round->context->log,
			       "a thread's table of calls could not be read, so calls are missing");
	agent_observe_thread(&round->observer, &thread->observed, request.is_final);
}

static bool has_ended(const struct followed_thread *thread)
{
	struct pollfd wait = {.fd = probed_thread_descriptor(&thread->probed)};

	return poll(&wait, 1, 0) > 0;
}

/* If the thread has not exited, its counters must have been disabled. */
static void end_thread(struct probe_round *round, struct followed_thread *thread, bool has_exited)
{
	struct probed_thread *probed = &thread->probed;
	size_t kept = 0;

	probed_thread_settle(probed);
	if (has_exited)
		probe_calls_end_all(&probed->calls, &probed->now);
	round->left_open = round->left_open ?: probe_calls_innermost(&probed->calls);
	round->lost += probed->lost;
	observe_thread(
		round, thread,
		(struct probe_totals_request){&probed->now, .adds_open = true, .is_final = true});
	vec_each(other, &round->threads) {
		if (*other != thread)
			round->threads.at[kept++] = *other;
	}
	round->threads.len = kept;
	/* A script that we have just forked may hold the descriptor too. */
	epoll_ctl(round->waits, EPOLL_CTL_DEL, probed_thread_descriptor(probed), NULL);
	free_thread(thread);
}

static void miss_thread(struct probe_round *round, int errnum)
{
	if (errnum == ESRCH)
		return;
	round->missed++;
	count_log_warn(round->context->log, "some threads' calls are not counted: %s%s",
		       strerror(errnum),
		       errnum == EMFILE ? "; raise the hard limit of 'ulimit -n'" : "");
}

static struct followed_thread *add_thread(struct probe_round *round, pid_t tid,
					  enum probe_start start, bool begins_process)
{
	struct followed_thread *thread = xcalloc(1, sizeof(*thread));
	const pid_t pid = task_process(tid);
	struct epoll_event wait = {EPOLLIN, {.ptr = thread}};
	/* A large ring takes milliseconds to make, which many short threads would feel. */
	const size_t others = MAX(round->threads.len, MIN(round->begun / 4, CHURN_AS_OTHERS));
	int errnum = probed_thread_open(&thread->probed, &round->plan, tid, start, others);

	if (!errnum && epoll_ctl(round->waits, EPOLL_CTL_ADD,
				 probed_thread_descriptor(&thread->probed), &wait))
		errnum = errno;
	if (errnum) {
		miss_thread(round, errnum);
		free_thread(thread);
		return NULL;
	}
	round->begun++;
	join_process(round, thread, pid, begins_process && tid == pid);
	name_thread(round, thread);
	return *vec_push(&round->threads, thread);
}

static struct followed_thread *find_thread(const struct probe_round *round, pid_t tid)
{
	for (size_t i = round->threads.len; i--;) {
		if (round->threads.at[i]->probed.tid == tid)
			return round->threads.at[i];
	}
	return NULL;
}

static void give_sets(struct probe_round *round, struct followed_thread *thread)
{
	const struct probed_process *process = &thread->process->probed;

	while (thread->probed.sets < process->sets.len) {
		const int errnum = probed_thread_add_set(&thread->probed,
							 process->sets.at[thread->probed.sets]);

		if (errnum)
			miss_thread(round, errnum);
	}
}

/* Gives whether the thread's process has gained a set. */
static bool update(struct probe_round *round, const struct followed_thread *thread,
		   enum probe_moment moment)
{
	struct followed_process *process = thread->process;
	const size_t before = process->probed.sets.len;

	prober_update(round->prober, &process->probed, thread->probed.tid, moment);
	count_log_warn_all(round->context->log, &round->prober->warnings);
	strings_free(&round->prober->warnings);
	if (process->probed.sets.len == before)
		return false;
	vec_each(other, &round->threads) {
		if ((*other)->process == process)
			give_sets(round, *other);
	}
	return true;
}

static struct followed_thread *take_found(struct probe_round *round,
					  const struct keeper_notice *notice)
{
	const bool is_command = round->context->target->scope == SCOPE_COMMAND;
	struct followed_thread *thread = add_thread(
		round, notice->tid, is_command ? PROBE_START_AT_EXEC : PROBE_START_LATER, false);

	if (!thread)
		return NULL;
	thread->process->is_unwatched |= notice->errnum || !(notice->has_peers || is_command);
	if (notice->errnum)
		count_log_warn(
			round->context->log,
			"the threads and programs that process %d starts from now on are not "
			"counted, since it cannot be traced: %s; a debugger may hold it",
			thread->process->pid, strerror(notice->errnum));
	if (!is_command && thread->process->threads == 1)
		update(round, thread, MOMENT_RUNNING);
	return thread;
}

static struct followed_thread *take_exec(struct probe_round *round,
					 const struct keeper_notice *notice)
{
	struct followed_thread *thread = find_thread(round, notice->former);

	/* The kernel takes the events from a program that gains privilege. */
	if (!thread || has_ended(thread)) {
		thread = add_thread(round, notice->tid, PROBE_START_NOW, true);
	} else {
		probed_thread_drop_sets(&thread->probed);
		thread->probed.tid = notice->tid;
		join_process(round, thread, notice->tid, true);
		name_thread(round, thread);
	}
	if (thread)
		update(round, thread, MOMENT_EXECUTED);
	return thread;
}

static void take_notice(struct probe_round *round, const struct keeper_notice *notice)
{
	struct followed_thread *thread = NULL;

	switch (notice->news) {
	case KEEPER_FOUND:
		thread = take_found(round, notice);
		break;
	case KEEPER_STARTED:
		thread = add_thread(round, notice->tid, PROBE_START_NOW, true);
		if (thread && thread->process->threads == 1)
			update(round, thread, MOMENT_RUNNING);
		break;
	case KEEPER_EXECUTED:
		thread = take_exec(round, notice);
		break;
	case KEEPER_LOADED:
		if ((thread = find_thread(round, notice->tid)))
			update(round, thread, MOMENT_AT_HOOK);
		break;
	case KEEPER_NO_HOOK:
		if ((thread = find_thread(round, notice->tid)))
			thread->process->is_unwatched = true;
		return;
	case KEEPER_READY:
		return;
	}
	if (thread)
		give_sets(round, thread);
	probe_keeper_resume(&round->keeper, notice->tid,
			    thread ? thread->process->probed.hooks : (struct probe_hooks){0},
			    notice->news != KEEPER_FOUND);
}

static void take_notices(struct probe_round *round)
{
	struct keeper_notice notice;
	int got = 0;

	/* A program that starts threads without end must not keep us from the rings. */
	for (int i = 0; i < WAKES_AT_ONCE; i++) {
		if ((got = probe_keeper_next(&round->keeper, &notice, false)) <= 0)
			break;
		take_notice(round, &notice);
	}
	if (got >= 0)
		return;
	epoll_ctl(round->waits, EPOLL_CTL_DEL, round->keeper.notices, NULL);
	round->missed++;
	count_log_warn(round->context->log,
		       "the process that keeps the probes was killed, so later "
		       "threads, programs and libraries are not counted");
}

void probe_round_look_for_libraries(struct probe_round *round)
{
	const struct followed_process *previous = NULL;

	vec_each(each, &round->threads) {
		const struct followed_process *process = (*each)->process;

		if (process != previous && process->is_unwatched &&
		    update(round, *each, MOMENT_AT_HOOK))
			count_log_warn(round->context->log,
				       "process %d loaded a library in a thread that could not be "
				       "held, so the first calls into it may be missing",
				       process->pid);
		previous = process;
	}
}

/* The union of the calls' spans is settled only when every thread's have been added. */
static void drain(struct probe_round *round)
{
	vec_each(thread, &round->threads)
		probed_thread_drain(&(*thread)->probed);
	agent_observe_settle(&round->observer);
}

struct error *probe_round_open(struct probe_round *round)
{
	struct target *target = round->context->target;
	struct keeper_notice notice;

	TRY(probe_keeper_start(&round->keeper, round->prober->events, &target->threads,
			       &target->family));
	round->context->wake = round->waits = epoll_create1(EPOLL_CLOEXEC);
	if (round->waits < 0 || epoll_ctl(round->waits, EPOLL_CTL_ADD, round->keeper.notices,
					  &(struct epoll_event){.events = EPOLLIN}))
		return error_errno(errno, "cannot wait for the probes");
	TRY(probe_calibrate(&round->plan, round->prober, round->cost));
	do {
		if (probe_keeper_next(&round->keeper, &notice, true) < 0)
			return error_new(ERROR_SYSTEM,
					 "the process that keeps the probes has died");
		if (notice.errnum && target->scope == SCOPE_COMMAND)
			return error_hint(
				error_errno(notice.errnum, "cannot trace %s, as probes need to",
					    target->command.name),
				"run pmutool under no debugger, and where ptrace(2) is allowed");
		take_notice(round, &notice);
	} while (notice.news != KEEPER_READY);
	return NULL;
}

struct error *probe_round_start(struct probe_round *round)
{
	vec_each(thread, &round->threads) {
		(*thread)->probed.born = probe_clock();
		if (round->context->target->scope != SCOPE_COMMAND)
			TRY(perf_groups_enable(&(*thread)->probed.groups, true));
	}
	return NULL;
}

void probe_round_step(struct probe_round *round)
{
	struct epoll_event wakes[WAKES_AT_ONCE];
	const int count = epoll_wait(round->waits, wakes, WAKES_AT_ONCE, 0);
	bool has_notices = false;

	for (int i = 0; i < count; i++) {
		has_notices |= !wakes[i].data.ptr;
		if (wakes[i].data.ptr && wakes[i].events & EPOLLHUP)
			end_thread(round, wakes[i].data.ptr, true);
	}
	if (has_notices)
		take_notices(round);
	drain(round);
}

struct error *probe_round_stop(struct probe_round *round)
{
	probe_keeper_release(&round->keeper);
	vec_each(each, &round->threads) {
		struct followed_thread *thread = *each;

		thread->was_cut = !has_ended(thread);
		thread->probed.died = thread->probed.died ?: probe_clock();
		TRY(perf_groups_enable(&thread->probed.groups, false));
	}
	return NULL;
}

void probe_round_finish(struct probe_round *round)
{
	drain(round);
	while (round->threads.len)
		end_thread(round, round->threads.at[0], !round->threads.at[0]->was_cut);
	agent_observe_finish(&round->observer, round->missed);
	if (round->lost)
		count_log_warn(round->context->log,
			       "%" PRIu64
			       " hit%s of the probes came faster than pmutool could read "
			       "them, so some calls are missing, and those around them have no "
			       "counts; name fewer functions",
			       round->lost, text_plural(round->lost));
	if (round->left_open) {
		scoped(freep) char *path = region_path(round->left_open);

		count_log_warn(round->context->log,
			       "a call of '%s' was still open when counting ended, so it is in the "
			       "time and counts up to then, and not among the calls",
			       path);
	}
}

void probe_round_observe(struct probe_round *round)
{
	struct probe_reading now;

	vec_each(thread, &round->threads) {
		const bool is_whole = probed_thread_read(&(*thread)->probed, &now);

		observe_thread(round, *thread,
			       (struct probe_totals_request){&now, .adds_open = is_whole});
	}
}

void probe_round_close(struct probe_round *round)
{
	const bool had_keeper = round->keeper.pid;

	probe_keeper_release(&round->keeper);
	vec_each(thread, &round->threads)
		free_thread(*thread);
	vec_free(&round->threads);
	closep(&round->waits);
	prober_end_round(round->prober);
	probe_keeper_close(&round->keeper);
	if (had_keeper)
		probe_events_remove(round->prober->events); /* in case it was killed */
	agent_observer_free(&round->observer);
	region_plan_free(&round->regions);
}
