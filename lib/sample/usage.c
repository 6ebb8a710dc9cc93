#include "sample/usage.h"

#include "base/clock.h"
#include "base/text.h"

#include <sys/param.h>
#include <unistd.h>

enum {
	LARGEST_STAT = 16 << 20
};

static void add_times(struct procfs_times *sum, struct procfs_times more)
{
	sum->user_ns += more.user_ns;
	sum->system_ns += more.system_ns;
}

/* Each CPU's line is "cpuN user nice system idle iowait irq softirq ...", in clock ticks. */
static struct procfs_times read_cpus(const struct cpuset *cpus)
{
	const uint64_t tick = NS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
	scoped(bytes_free) struct bytes text = {0};
	struct procfs_times sum = {0};

	if (error_discard(file_read("/proc/stat", LARGEST_STAT, &text)))
		return sum;
	for (char *at = text.at; (at = strstr(at, "\ncpu"));) {
		const int cpu = (int)strtol(at + strlen("\ncpu"), &at, 10);
		uint64_t ns[7];

		for (size_t i = 0; i < ARRAY_LEN(ns); i++)
			ns[i] = tick * strtoull(at, &at, 10);
		if (!cpus || cpuset_has(cpus, cpu))
			add_times(&sum,
				  (struct procfs_times){ns[0] + ns[1], ns[2] + ns[5] + ns[6], 0});
	}
	return sum;
}

static uint64_t microseconds_after(const char *text, const char *key)
{
	const char *at = strstr(text, key);

	return at ? 1000 * strtoull(at + strlen(key), NULL, 10) : 0;
}

/* Only version 2 of cgroups keeps these, and only for all CPUs together. */
static struct procfs_times read_cgroup(const struct target *target)
{
	scoped(freep) char *path = xasprintf("/proc/self/fd/%d/cpu.stat", target->cgroups.at[0]);
	scoped(bytes_free) struct bytes text = {0};

	if (target->cpus || error_discard(file_read(path, LARGEST_STAT, &text)))
		return (struct procfs_times){0};
	return (struct procfs_times){microseconds_after(text.at, "\nuser_usec "),
				     microseconds_after(text.at, "\nsystem_usec "), 0};
}

/* A task that was named twice, or a thread of a process that was named too, is sampled once. */
static bool is_repeat(const struct target *target, const struct task_id *task)
{
	const uint32_t pid = procfs_process_of((uint32_t)task->id);

	vec_each(other, &target->request->tasks) {
		const bool wins = other->whole_process == task->whole_process
					  ? other < task
					  : other->whole_process;

		if (wins &&
		    (other->id == task->id || (other->whole_process && (uint32_t)other->id == pid)))
			return true;
	}
	return false;
}

void usage_update(struct usage *usage, const struct target *target)
{
	for (size_t i = 0; i < target->request->tasks.len; i++) {
		const struct task_id *task = &target->request->tasks.at[i];

		if (i == usage->tasks.len)
			vec_push(&usage->tasks, {.repeat = is_repeat(target, task)});
		if (!usage->tasks.at[i].repeat)
			procfs_read_times((uint32_t)task->id, task->whole_process,
					  &usage->tasks.at[i].times);
	}
}

static void add_process(struct procfs_times *sum, uint32_t pid)
{
	struct procfs_times times = {0};

	procfs_read_times(pid, true, &times);
	add_times(sum, times);
}

/* A child's time is added to its parent's only once it has been waited for. */
static struct procfs_times read_running_command(struct usage *usage, pid_t command)
{
	struct pids family = tasks_descendants(command);
	struct procfs_times sum = {0};

	vec_push(&family, command);
	usage->most_processes = MAX(usage->most_processes, family.len);
	vec_each(pid, &family)
		add_process(&sum, (uint32_t)*pid);
	vec_free(&family);
	return sum;
}

static struct procfs_times read_target(struct usage *usage, const struct target *target)
{
	const struct workload *command = &target->command;
	struct procfs_times sum = {0};

	if (target->scope == SCOPE_CPUS)
		return target->cgroups.len ? read_cgroup(target) : read_cpus(target->cpus);
	if (target->scope == SCOPE_COMMAND && !command->running)
		return (struct procfs_times){command->user_ns, command->system_ns, 0};
	/* A command that has yet to exec has used next to nothing. */
	if (target->scope == SCOPE_COMMAND)
		return command->held ? sum : read_running_command(usage, command->pid);
	usage_update(usage, target);
	vec_each(task, &usage->tasks)
		add_times(&sum, task->times);
	return sum;
}

void usage_start(struct usage *usage, const struct target *target)
{
	usage->start = read_target(usage, target);
}

struct procfs_times usage_total(struct usage *usage, const struct target *target,
				const struct tracker *tracker)
{
	struct procfs_times sum = read_target(usage, target);

	/* Of the children of running tasks, only those that we saw start are sampled. */
	if (target->scope == SCOPE_TASKS && !target->request->no_inherit) {
		scoped(procfs_ids_free) struct procfs_ids children =
			tracker_survivors(tracker, true);

		vec_each(pid, &children)
			add_process(&sum, *pid);
	}
	sum.user_ns -= MIN(sum.user_ns, usage->start.user_ns);
	sum.system_ns -= MIN(sum.system_ns, usage->start.system_ns);
	return sum;
}

void usage_clear(struct usage *usage, struct procfs_times used)
{
	add_times(&usage->start, used);
}

void usage_free(struct usage *usage)
{
	vec_free(&usage->tasks);
}
