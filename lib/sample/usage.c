#include "sample/usage.h"

#include "base/clock.h"
#include "base/saturate.h"
#include "base/text.h"

#include <sys/param.h>
#include <unistd.h>

enum {
	LARGEST_STAT = 16 << 20,
	TASKS_AT_ONCE = 16,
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
			add_times(&sum, (struct procfs_times){ns[0] + ns[1],
							      .system_ns = ns[2] + ns[5] + ns[6]});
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
				     .system_ns = microseconds_after(text.at, "\nsystem_usec ")};
}

static void read_task(struct usage_task *task, const struct family_member *member)
{
	if (!task->is_gone && family_measures(member))
		task->is_gone = !procfs_read_times((uint32_t)member->task.id,
						   member->task.whole_process, &task->latest);
}

void usage_update(struct usage *usage, const struct target *target)
{
	for (size_t i = 0; i < MIN(usage->tasks.len, TASKS_AT_ONCE); i++) {
		usage->turn = (usage->turn + 1) % usage->tasks.len;
		read_task(&usage->tasks.at[usage->turn], &target->family.at[usage->turn]);
	}
}

/* The time of a process that has gone is in its parent's too, if that has waited for it. */
static struct procfs_times read_tasks(struct usage *usage, const struct task_family *family)
{
	struct procfs_times sum = {0}, gone = {0}, reaped = {0};

	for (size_t i = 0; i < family->len; i++) {
		const bool is_new = i == usage->tasks.len;
		struct usage_task *task =
			is_new ? vec_push(&usage->tasks, {0}) : &usage->tasks.at[i];

		read_task(task, &family->at[i]);
		if (is_new)
			task->first = task->latest;
		add_times(&sum, task->latest);
		if (task->is_gone)
			add_times(&gone, task->latest);
		reaped.user_ns += excess(task->latest.reaped_user_ns, task->first.reaped_user_ns);
		reaped.system_ns +=
			excess(task->latest.reaped_system_ns, task->first.reaped_system_ns);
	}
	sum.user_ns -= MIN(gone.user_ns, reaped.user_ns);
	sum.system_ns -= MIN(gone.system_ns, reaped.system_ns);
	return sum;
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
		return (struct procfs_times){command->user_ns, .system_ns = command->system_ns};
	/* A command that has yet to exec has used next to nothing. */
	if (target->scope == SCOPE_COMMAND)
		return command->held ? sum : read_running_command(usage, command->pid);
	return read_tasks(usage, &target->family);
}

void usage_start(struct usage *usage, const struct target *target)
{
	usage->start = read_target(usage, target);
}

struct procfs_times usage_total(struct usage *usage, const struct target *target,
				const struct tracker *tracker)
{
	struct procfs_times sum = read_target(usage, target);

	/* Of the children of running tasks, those that we saw start are sampled too. */
	if (target->scope == SCOPE_TASKS && !target->request->no_inherit) {
		scoped(procfs_ids_free) struct procfs_ids children =
			tracker_survivors(tracker, true);

		vec_each(pid, &children) {
			if (!family_find(&target->family, (pid_t)*pid))
				add_process(&sum, *pid);
		}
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
