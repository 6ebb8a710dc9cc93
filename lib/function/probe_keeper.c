#include "function/probe_keeper.h"

#include "arch/probe.h"
#include "base/clock.h"
#include "base/idmap.h"
#include "symbol/procfs.h"
#include "target/attach.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	PIPE_BYTES = 1 << 20, /* room for a message about every thread, so that no write waits */
	RETRY_MS = 10,
	PATIENCE_SECONDS = 30,
	LEAVE_TRIES = 100, /* a thread that has ended, or sleeps deeply, does not stop */
	KERNEL_ERESTARTNOHAND = 514,
	CALL_EPOLL_PWAIT2 = 441, /* newer than the oldest headers that we build with */
};

struct keeper_order {
	pid_t tid;        /* or 0, to hold no more */
	uint32_t is_held; /* if not, a hold that has begun meanwhile must go on */
	struct probe_hooks hooks;
};

struct tracee {
	pid_t tid;
	bool is_alive;
	bool is_leaving; /* its next stop is its last */
	int held;        /* the status of the stop in which it waits for us, or 0 */
	struct keeper_hook {
		uint64_t id; /* or 0 */
		int fd;
		int lifeline[2]; /* a pipe; see set_hook() */
	} hooks[2];
};

struct keeping {
	const struct probe_events *events;
	int orders, notices, signals;
	struct idmap tracees;
	bool is_released;
};

/* A thread would wait for ever for the answer to a lost notice. Our end lets it go. */
static void tell(const struct keeping *keeping, const struct keeper_notice *notice)
{
	if (TEMP_FAILURE_RETRY(write(keeping->notices, notice, sizeof(*notice))) < 0 &&
	    errno != EPIPE)
		_exit(EXIT_FAILURE);
}

static bool expire(void *object)
{
	if (((struct tracee *)object)->is_alive)
		return false;
	free(object);
	return true;
}

static struct tracee *find(const struct keeping *keeping, pid_t tid)
{
	struct tracee *tracee = idmap_find(&keeping->tracees, (uint64_t)tid);

	return tracee && tracee->is_alive ? tracee : NULL;
}

static struct tracee *add(struct keeping *keeping, pid_t tid)
{
	struct tracee *tracee = idmap_find(&keeping->tracees, (uint64_t)tid);

	if (!tracee)
		idmap_add(&keeping->tracees, (uint64_t)tid, tracee = xcalloc(1, sizeof(*tracee)),
			  expire);
	*tracee = (struct tracee){tid, .is_alive = true};
	return tracee;
}

static void drop_hook(struct keeper_hook *hook)
{
	if (!hook->id)
		return;
	closep(&hook->fd);
	closep(&hook->lifeline[0]); /* first, so that it sends nothing */
	closep(&hook->lifeline[1]);
	hook->id = 0;
}

static void drop_hooks(struct tracee *tracee)
{
	drop_hook(&tracee->hooks[HOOK_LINKER]);
	drop_hook(&tracee->hooks[HOOK_LEAK_CHECK]);
}

static void forget(struct tracee *tracee)
{
	if (!tracee)
		return;
	drop_hooks(tracee);
	tracee->is_alive = false;
}

static bool send_when_ready(int fd, pid_t tid, int signal)
{
	return fd >= 0 && !fcntl(fd, F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, tid}) &&
	       !fcntl(fd, F_SETSIG, signal) && !fcntl(fd, F_SETFL, O_ASYNC);
}

/*
 * If we are killed, the kernel closes our descriptors from the highest down. So the hook ends
 * first, and then the pipe hangs up and sends a SIGCONT, which cancels a SIGSTOP that we had not
 * yet taken.
 */
static void set_hook(const struct keeping *keeping, pid_t tid, struct keeper_hook *hook,
		     uint64_t id)
{
	const union event_attr attr = probe_attr(id);

	if (id == hook->id)
		return;
	drop_hook(hook);
	if (!id)
		return;
	*hook = (struct keeper_hook){id, -1, {-1, -1}};
	if (!pipe(hook->lifeline) && send_when_ready(hook->lifeline[0], tid, SIGCONT))
		hook->fd = perf_open(&attr, (struct perf_site){tid, .cpu = -1}, -1);
	if (send_when_ready(hook->fd, tid, SIGSTOP))
		return;
	if (errno != ESRCH)
		tell(keeping, &(struct keeper_notice){KEEPER_NO_HOOK, tid, .errnum = errno});
	drop_hook(hook);
}

/* A hook's SIGSTOP that is still on its way would stop the process once we are gone. */
static bool awaits_stop(const struct tracee *tracee)
{
	scoped(freep) char *status =
		tracee->is_alive ? procfs_text((uint32_t)tracee->tid, "status") : NULL;
	const char *pending = status ? strstr(status, "\nSigPnd:") : NULL;

	return pending && strtoull(strchr(pending, ':') + 1, NULL, 16) >> (SIGSTOP - 1) & 1;
}

static bool is_endless_wait(const struct failed_call *call)
{
	switch (call->number) {
#ifdef SYS_epoll_wait
	case SYS_epoll_wait:
#endif
	case SYS_epoll_pwait:
		return (int)call->arguments[3] < 0;
	case CALL_EPOLL_PWAIT2:
#ifdef SYS_semtimedop
	case SYS_semtimedop:
#endif
		return !call->arguments[3];
	case SYS_rt_sigtimedwait:
		return !call->arguments[2];
	default:
		return false;
	}
}

/*
 * A traced thread is woken even by a signal that it ignores, and a few calls then fail with EINTR.
 * With this result the kernel makes the call again, unless a handler runs. A call with a time limit
 * is left to fail, since it would wait for the whole of that again.
 */
static void resume_wait(pid_t tid)
{
	elf_gregset_t regs;
	struct iovec all = {regs, sizeof(regs)};

	if (ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &all) || all.iov_len != sizeof(regs))
		return;

	const struct failed_call call = probe_failed_call(regs);

	if (call.errnum != EINTR || !is_endless_wait(&call))
		return;
	probe_set_errnum(regs, KERNEL_ERESTARTNOHAND);
	ptrace(PTRACE_SETREGSET, tid, NT_PRSTATUS, &all);
}

/* A thread whose process has been stopped, as by Ctrl-Z, stays stopped. */
static void go_on(struct tracee *tracee, int status, int signal)
{
	const bool is_stopped = status >> 16 == PTRACE_EVENT_STOP && WSTOPSIG(status) != SIGTRAP;

	resume_wait(tracee->tid);
	if (!tracee->is_leaving || awaits_stop(tracee))
		ptrace(is_stopped ? PTRACE_LISTEN : PTRACE_CONT, tracee->tid, NULL, (long)signal);
	else if (!ptrace(PTRACE_DETACH, tracee->tid, NULL, (long)signal))
		forget(tracee);
}

static void let_go(struct tracee *tracee)
{
	if (tracee->held)
		go_on(tracee, tracee->held, 0);
	tracee->held = 0;
}

static void hold(const struct keeping *keeping, struct tracee *tracee, int status,
		 enum keeper_news news, pid_t former)
{
	tracee->held = status;
	if (keeping->is_released)
		let_go(tracee);
	else
		tell(keeping, &(struct keeper_notice){news, tracee->tid, .former = former});
}

/* The descriptor of the hook that has stopped it, or -1. */
static int hook_reached(pid_t tid, int status)
{
	siginfo_t signal;

	if (status >> 8 != SIGSTOP || ptrace(PTRACE_GETSIGINFO, tid, NULL, &signal))
		return -1;
	return signal.si_code == POLL_IN ? signal.si_fd : -1;
}

/* Gives whether it was ours. */
static bool begin_leaving(const struct keeping *keeping, pid_t tid)
{
	struct tracee *tracee = find(keeping, tid);

	if (!tracee)
		return false;
	drop_hooks(tracee);
	tracee->is_leaving = true;
	if (tracee->held)
		let_go(tracee);
	else
		ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
	return true;
}

static void take_statuses(struct keeping *keeping);

/* That thread is held until we have left the others. */
static void leave_peers(struct keeping *keeping, pid_t tid)
{
	for (int i = 0; i < LEAVE_TRIES; i++) {
		scoped(procfs_ids_free) struct procfs_ids peers = procfs_threads((uint32_t)tid);
		bool has_any = false;

		vec_each(peer, &peers)
			has_any |= (pid_t)*peer != tid && begin_leaving(keeping, (pid_t)*peer);
		if (!has_any)
			return;
		poll(NULL, 0, RETRY_MS);
		take_statuses(keeping);
	}
}

static void take_status(struct keeping *keeping, pid_t tid, int status)
{
	struct tracee *tracee = find(keeping, tid);
	unsigned long former = (unsigned long)tid;
	const int hook = hook_reached(tid, status);

	if (!WIFSTOPPED(status)) {
		forget(tracee);
	} else if (status >> 16 == PTRACE_EVENT_EXEC) {
		/* An exec by another thread than the first takes over the first one's id. */
		ptrace(PTRACE_GETEVENTMSG, tid, NULL, &former);
		forget(tracee);
		forget(find(keeping, (pid_t)former));
		hold(keeping, add(keeping, tid), status, KEEPER_EXECUTED, (pid_t)former);
	} else if (!tracee) {
		hold(keeping, add(keeping, tid), status, KEEPER_STARTED, tid);
	} else if (hook < 0) {
		go_on(tracee, status, status >> 16 ? 0 : WSTOPSIG(status));
	} else if (tracee->hooks[HOOK_LEAK_CHECK].id && hook == tracee->hooks[HOOK_LEAK_CHECK].fd) {
		tracee->held = status;
		leave_peers(keeping, tid);
		begin_leaving(keeping, tid);
	} else {
		hold(keeping, tracee, status, KEEPER_LOADED, tid);
	}
}

static void take_statuses(struct keeping *keeping)
{
	struct signalfd_siginfo signal;
	int status = 0;

	TEMP_FAILURE_RETRY(read(keeping->signals, &signal, sizeof(signal)));
	for (pid_t tid; (tid = waitpid(-1, &status, WNOHANG | __WALL)) > 0;)
		take_status(keeping, tid, status);
}

static void release(struct keeping *keeping)
{
	keeping->is_released = true;
	idmap_each(struct tracee, tracee, &keeping->tracees) {
		drop_hooks(tracee);
		let_go(tracee);
	}
}

/* False once pmutool has ended. */
static bool take_order(struct keeping *keeping)
{
	struct keeper_order order = {0};
	const bool has_order = read(keeping->orders, &order, sizeof(order)) == sizeof(order);
	struct tracee *tracee = find(keeping, order.tid);

	if (!order.tid)
		release(keeping);
	if (tracee && !keeping->is_released) {
		for (size_t i = 0; !tracee->is_leaving && i < ARRAY_LEN(tracee->hooks); i++)
			set_hook(keeping, tracee->tid, &tracee->hooks[i], order.hooks.ids[i]);
		if (order.is_held)
			let_go(tracee);
	}
	return has_order;
}

/* This does not stop the thread. Gives whether it was new to us. */
static bool seize(struct keeping *keeping, pid_t tid, bool has_peers, bool tells_failure)
{
	const long options =
		PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC;
	uint64_t tracer = 0;

	if (find(keeping, tid))
		return false;

	const int errnum = ptrace(PTRACE_SEIZE, tid, NULL, options) ? errno : 0;

	if (!errnum)
		add(keeping, tid);
	/* A thread that one of ours has started is ours already, and will come as a new one. */
	else if (!tells_failure || errnum == ESRCH ||
		 (procfs_status((uint32_t)tid, "TracerPid", &tracer) && (pid_t)tracer == getpid()))
		return false;
	tell(keeping, &(struct keeper_notice){KEEPER_FOUND, tid, tid, errnum, has_peers});
	return !errnum;
}

/* Gives whether any was new to us. */
static bool seize_each(struct keeping *keeping, const struct target_threads *threads,
		       const struct task_family *family, bool tells_failure)
{
	scoped(target_threads_free) struct target_threads seized = {0};

	vec_each(thread, threads) {
		const struct family_member *member = family_find(family, thread->pid);

		if ((!member || family_measures(member)) &&
		    seize(keeping, thread->tid, member && member->task.whole_process,
			  tells_failure))
			vec_push(&seized, *thread);
	}
	if (family->len)
		attach_await_forks(&seized);
	return seized.len;
}

static void seize_all(struct keeping *keeping, const struct target_threads *threads,
		      struct task_family *family)
{
	seize_each(keeping, threads, family, true);
	/* The threads that were not yet ours may have started more. */
	for (bool again = family->len; again;) {
		scoped(target_threads_free) struct target_threads latest = {0};

		error_discard(family_list(family, &latest));
		again = seize_each(keeping, &latest, family, false);
	}
	tell(keeping, &(struct keeper_notice){.news = KEEPER_READY});
}

static bool any_awaits_stop(const struct keeping *keeping)
{
	idmap_each(struct tracee, tracee, &keeping->tracees) {
		if (awaits_stop(tracee))
			return true;
	}
	return false;
}

static void close_others(const struct keeping *keeping)
{
	scoped(strings_free) struct strings open = {0};

	/* If we kept pmutool's end of a pipe, we would never see it closed. */
	if (error_discard(file_list("/proc/self/fd", &open)))
		_exit(EXIT_FAILURE);
	vec_each(name, &open) {
		const int fd = (int)strtol(*name, NULL, 10);

		if (fd != keeping->orders && fd != keeping->notices &&
		    fd != keeping->events->folder && fd != keeping->events->list)
			close(fd);
	}
}

/* What kills pmutool by its name or its process group must miss us. */
static void stand_apart(struct keeping *keeping)
{
	sigset_t signals;

	undo_forget_all();
	setsid();
	prctl(PR_SET_NAME, "probe-keeper");
	close_others(keeping);
	sigfillset(&signals);
	sigprocmask(SIG_SETMASK, &signals, NULL);
	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	keeping->signals = signalfd(-1, &signals, SFD_NONBLOCK);
	if (keeping->signals < 0)
		_exit(EXIT_FAILURE);
}

/* Our end detaches every thread, without a stop. */
static _Noreturn void keep(struct keeping *keeping, const struct target_threads *threads,
			   struct task_family *family)
{
	stand_apart(keeping);
	seize_all(keeping, threads, family);

	struct pollfd waits[] = {{keeping->signals, POLLIN, 0}, {keeping->orders, POLLIN, 0}};

	do {
		poll(waits, ARRAY_LEN(waits), -1);
		if (waits[0].revents)
			take_statuses(keeping);
	} while (!waits[1].revents || take_order(keeping));

	const uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + PATIENCE_SECONDS * NS_PER_SECOND;

	for (;; poll(waits, 1, RETRY_MS)) {
		const bool is_done =
			probe_events_remove(keeping->events) && !any_awaits_stop(keeping);

		take_statuses(keeping);
		if (is_done || clock_ns(CLOCK_MONOTONIC) > deadline)
			_exit(EXIT_SUCCESS);
	}
}

struct error *probe_keeper_start(struct probe_keeper *keeper, struct probe_events *events,
				 const struct target_threads *threads, struct task_family *family)
{
	int orders[2] = {-1, -1}, notices[2] = {-1, -1};
	const pid_t pid = pipe2(orders, O_CLOEXEC) || pipe2(notices, O_CLOEXEC) ? -1 : fork();
	const int errnum = errno;

	events->keeper = pid ?: getpid();
	if (!pid)
		keep(&(struct keeping){events, orders[0], .notices = notices[1]}, threads, family);
	closep(&orders[0]);
	closep(&notices[1]);
	if (pid < 0) {
		closep(&orders[1]);
		closep(&notices[0]);
		return error_errno(errnum, "cannot start the process that keeps the probes");
	}
	*keeper = (struct probe_keeper){pid, orders[1], notices[0]};
	fcntl(keeper->orders, F_SETPIPE_SZ, PIPE_BYTES);
	fcntl(keeper->notices, F_SETPIPE_SZ, PIPE_BYTES);
	return NULL;
}

/* For when we cannot talk to it. The threads that it holds go on once it has ended. */
static void abandon(const struct probe_keeper *keeper)
{
	if (keeper->pid)
		kill(keeper->pid, SIGKILL);
}

int probe_keeper_next(const struct probe_keeper *keeper, struct keeper_notice *notice, bool waits)
{
	if (!waits && poll(&(struct pollfd){keeper->notices, POLLIN, 0}, 1, 0) <= 0)
		return 0;

	const ssize_t got = TEMP_FAILURE_RETRY(read(keeper->notices, notice, sizeof(*notice)));

	if (got < 0)
		abandon(keeper);
	return got == sizeof(*notice) ? 1 : -1;
}

void probe_keeper_resume(const struct probe_keeper *keeper, pid_t tid, struct probe_hooks hooks,
			 bool is_held)
{
	const struct keeper_order order = {tid, is_held, hooks};

	if (TEMP_FAILURE_RETRY(write(keeper->orders, &order, sizeof(order))) < 0)
		abandon(keeper);
}

void probe_keeper_release(const struct probe_keeper *keeper)
{
	if (keeper->pid)
		probe_keeper_resume(keeper, 0, (struct probe_hooks){0}, false);
}

void probe_keeper_close(struct probe_keeper *keeper)
{
	if (!keeper->pid)
		return;
	close(keeper->orders);
	close(keeper->notices);
	TEMP_FAILURE_RETRY(waitpid(keeper->pid, NULL, 0));
	keeper->pid = 0;
}
