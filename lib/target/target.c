#include "target/target.h"

#include "base/clock.h"
#include "base/text.h"
#include "pmu/topology.h"
#include "target/hotplug.h"

#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

enum {
	GRACE_SECONDS = 3,
	TASK_CHECK_MS = 50, /* older kernels cannot wake us when another's process ends */
};

enum target_scope target_scope(const struct target_request *request)
{
	if (request->tasks.len)
		return SCOPE_TASKS;
	return request->all_cpus || request->has_cpus || !request->command ? SCOPE_CPUS
									   : SCOPE_COMMAND;
}

char *target_command_line(const struct target_request *request)
{
	struct strings words = {.at = request->command};

	while (words.at[words.len])
		words.len++;
	return strings_join(&words, " ");
}

char *target_describe(const struct target_request *request)
{
	const size_t tasks = request->tasks.len;
	scoped(strings_free) struct strings words = {0};

	if (request->has_cpus) {
		scoped(freep) char *cpus = cpuset_format(&request->cpus);

		return xasprintf("'CPU(s) %s'", cpus);
	}
	if (target_scope(request) == SCOPE_CPUS)
		return xstrdup("'system wide'");
	vec_each(task, &request->tasks)
		strings_add(&words, "%d", task->id);

	scoped(freep) char *text = tasks ? strings_join(&words, ",") : target_command_line(request);

	if (!tasks)
		return xasprintf("'%s'", text);
	return xasprintf("%s id '%s'%s", request->tasks.at[0].whole_process ? "process" : "thread",
			 text, request->descendants ? " and descendants" : "");
}

void target_request_free(struct target_request *request)
{
	vec_free(&request->tasks);
	strings_free(&request->cgroups);
}

static struct error *check_cpus(struct target *target)
{
	struct topology topology;

	TRY(topology_read(&topology));

	const struct cpuset missing = cpuset_minus(target->cpus, &topology.online);
	const struct cpuset absent = cpuset_minus(target->cpus, &topology.present);
	const char *state = cpuset_empty(&absent) ? "offline" : "offline or not present";
	const char *plural = text_plural(cpuset_count(&missing));
	scoped(freep) char *names = cpuset_format(&missing);
	scoped(freep) char *online = cpuset_format(&topology.online);

	if (cpuset_equal(&missing, target->cpus))
		return error_hint(error_new(ERROR_INPUT, "cannot count on CPU%s %s: %s", plural,
					    names, state),
				  "choose among the online CPUs, %s", online);
	if (!cpuset_empty(&missing))
		strings_add(&target->warnings, "skipped CPU%s %s: %s", plural, names, state);
	return NULL;
}

struct error *target_open(struct target *target, const struct target_request *request)
{
	*target = (struct target){.request = request,
				  .scope = target_scope(request),
				  .cpus = request->has_cpus ? &request->cpus : NULL};
	if (target->cpus)
		TRY(check_cpus(target));
	vec_each(name, &request->cgroups) {
		if (**name)
			TRY(cgroup_open(*name, vec_push(&target->cgroups, -1)));
		else
			vec_push(&target->cgroups, -1);
	}
	return signals_hold(&target->signals);
}

static void forget_run(struct target *target)
{
	workload_close(&target->command);
	attachment_free(&target->attachment);
	family_close(&target->family);
	vec_free(&target->threads);
	free(take(target->failure));
	target->status = 0;
}

void target_close(struct target *target)
{
	forget_run(target);
	vec_each(fd, &target->cgroups)
		closep(fd);
	vec_free(&target->cgroups);
	signals_close(&target->signals);
	strings_free(&target->warnings);
}

/* Every run of a command reads a file on standard input from where the first one did. */
static void rewind_input(void)
{
	static off_t start = -1;

	start = lseek(STDIN_FILENO, MAX(start, 0), start < 0 ? SEEK_CUR : SEEK_SET);
}

struct error *target_prepare(struct target *target, char *const environment[])
{
	const struct target_request *request = target->request;

	forget_run(target);
	if (request->command) {
		rewind_input();
		TRY(workload_fork(&target->command, request->command, environment));
	}
	if (target->scope == SCOPE_COMMAND && request->command) {
		struct target_thread *thread = vec_push(
			&target->threads, {.pid = target->command.pid, .tid = target->command.pid});

		snprintf(thread->name, sizeof(thread->name), "%s", basename(request->command[0]));
	}
	if (target->scope != SCOPE_TASKS)
		return NULL;
	return family_open(&target->family, &request->tasks, request->descendants,
			   &target->threads);
}

struct error *target_attach(struct target *target, const struct attach_calls *calls)
{
	/* /proc is read between the openings, and must not find the descriptors used up. */
	perf_raise_limit();
	return attach_family(&target->attachment, &target->family, &target->threads,
			     !target->request->no_inherit, calls, &target->warnings);
}

struct error *target_release(struct target *target)
{
	struct error *error = target->command.pid ? workload_release(&target->command) : NULL;

	target->status = target->command.status;
	return error;
}

/* Ctrl-C is the command's to act on, unless it was started deaf to it, as a background job is. */
static bool is_over(struct target *target)
{
	const int caught = target->signals.caught;
	struct sigaction action = {0};

	if (!target->command.pid)
		return caught;
	if (!target->command.running || !caught || target->request->patient)
		return !target->command.running;
	sigaction(caught, NULL, &action);
	return caught == SIGTERM || caught == SIGHUP || action.sa_handler == SIG_IGN;
}

/*
 * Sleeps until a signal comes, a descriptor is ready or the deadline passes. Signals are passed on
 * to the child. The first of `fds` is filled in here.
 */
static struct error *sleep_once(struct target *target, struct workload *child, struct pollfd *fds,
				size_t count, uint64_t deadline)
{
	const uint64_t now = clock_ns(CLOCK_MONOTONIC);
	const struct timespec timeout = clock_timespec(deadline > now ? deadline - now : 0);

	fds[0] = (struct pollfd){.fd = target->signals.fd, .events = POLLIN};
	if (ppoll(fds, count, deadline == TARGET_FOREVER ? NULL : &timeout, NULL) < 0 &&
	    errno != EINTR)
		return error_errno(errno, "cannot wait for the run to end");
	if (!fds[0].revents)
		return NULL;

	struct signals *signals = &target->signals;

	for (int number; (number = signals_next(signals, child->running));)
		workload_signal(child, number,
				number == signals->caught && !target->request->patient);
	TRY(workload_reap(child));
	if (child->signal && child->signal == signals->passed)
		signals->caught = signals->passed;
	return NULL;
}

struct error *target_follow(struct target *target, struct target_watcher *watcher)
{
	scoped(closep) int hotplug = watcher->cpus_changed ? hotplug_open() : -1;
	const bool checks_tasks = target->scope == SCOPE_TASKS && !target->command.pid;
	uint64_t check_ns = checks_tasks ? 0 : TARGET_FOREVER;

	while (!watcher->done) {
		const size_t count = watcher->fd_count;
		scoped(freep) struct pollfd *fds = xcalloc(2 + count, sizeof(*fds));

		fds[1] = (struct pollfd){.fd = hotplug, .events = POLLIN};
		for (size_t i = 0; i < count; i++)
			fds[2 + i] = (struct pollfd){watcher->fds[i].fd, watcher->fds[i].events, 0};
		check_ns = check_ns ?: clock_ns(CLOCK_MONOTONIC) + TASK_CHECK_MS * NS_PER_MS;
		TRY(sleep_once(target, &target->command, fds, 2 + count,
			       MIN(watcher->deadline, check_ns)));
		for (size_t i = 0; i < count; i++)
			watcher->fds[i].revents = fds[2 + i].revents;
		if (checks_tasks &&
		    (!watcher->steps_often || clock_ns(CLOCK_MONOTONIC) >= check_ns))
			check_ns = 0;
		if (is_over(target) || (!check_ns && !family_alive(&target->family)))
			break;
		if (watcher->cpus_changed && fds[1].revents && hotplug_drain(hotplug))
			TRY(watcher->cpus_changed(watcher->arg));
		TRY(watcher->step(watcher->arg));
	}
	return NULL;
}

static struct error *await(struct target *target, struct workload *child, uint64_t deadline)
{
	while (child->running && clock_ns(CLOCK_MONOTONIC) < deadline)
		TRY(sleep_once(target, child, &(struct pollfd){0}, 1, deadline));
	return NULL;
}

/* A command that only sets the length of the run has not failed if we ended it. */
static char *describe_failure(const struct target *target, bool cut_short)
{
	const struct workload *command = &target->command;
	const int signal = target->signals.caught ?: cut_short ? 0 : command->signal;

	if (!command->pid || (cut_short && target->scope != SCOPE_COMMAND))
		return NULL;
	if (signal)
		return xasprintf("%s was ended by a signal: %s", command->name, strsignal(signal));
	if (cut_short)
		return xasprintf("%s was stopped before its end", command->name);
	return command->status
		       ? xasprintf("%s ended with status %d", command->name, command->status)
		       : NULL;
}

struct error *target_end(struct target *target)
{
	struct workload *command = &target->command;
	const bool cut_short = command->running && !target->request->patient;

	/* A SIGTERM of ours has been passed on already. */
	if (cut_short && target->signals.caught != SIGTERM)
		workload_signal(command, SIGTERM, true);
	if (cut_short)
		TRY(await(target, command,
			  clock_ns(CLOCK_MONOTONIC) + GRACE_SECONDS * NS_PER_SECOND));
	if (cut_short && command->running) {
		strings_add(&target->warnings, "killed %s, which outlived SIGTERM by %d s",
			    command->name, GRACE_SECONDS);
		workload_signal(command, SIGKILL, true);
	}
	TRY(await(target, command, TARGET_FOREVER));

	const int caught = target->signals.caught;

	free(target->failure);
	target->failure = describe_failure(target, cut_short);
	if (command->signal && !cut_short && !caught)
		strings_add(&target->warnings, "%s", target->failure);
	/* An end that the watcher asked for, such as a time-out, is no failure. */
	if (command->pid && (!cut_short || caught == SIGTERM))
		target->status = command->status;
	else
		target->status = caught ? 128 + caught : 0;
	return NULL;
}

static bool still_runs(pid_t pid, uint64_t start_ns)
{
	struct task_state state;

	return !task_read(pid, pid, &state) && state.start_ns == start_ns &&
	       (!state.ended || state.threads > 1);
}

void target_end_orphan(pid_t pid, uint64_t start_ns)
{
	const uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + GRACE_SECONDS * NS_PER_SECOND;

	if (still_runs(pid, start_ns))
		tasks_signal_family(pid, SIGTERM);
	while (still_runs(pid, start_ns) && clock_ns(CLOCK_MONOTONIC) < deadline)
		poll(NULL, 0, TASK_CHECK_MS);
	if (still_runs(pid, start_ns))
		tasks_signal_family(pid, SIGKILL);
}

struct error *target_run_script(struct target *target, const char *script, int *status)
{
	scoped(freep) char *text = xstrdup(script);
	char *const argv[] = {(char[]){"/bin/sh"}, (char[]){"-c"}, text, NULL};
	scoped(workload_close) struct workload shell = {0};

	TRY(workload_fork(&shell, argv, NULL));
	TRY(workload_release(&shell));
	TRY(await(target, &shell, TARGET_FOREVER));
	*status = shell.status;
	return NULL;
}

int target_interrupted(struct target *target)
{
	while (signals_next(&target->signals, false))
		continue;
	return target->signals.caught;
}
