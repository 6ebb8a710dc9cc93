#include "target/workload.h"

#include "base/clock.h"
#include "perf/perf.h"
#include "target/signals.h"
#include "target/tasks.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	STATUS_NOT_RELEASED = 125,
	STATUS_NOT_EXECUTABLE = 126,
	STATUS_NOT_FOUND = 127,
	STATUS_SIGNALLED = 128,
};

static bool is_on_path(const char *name)
{
	for (const char *at = getenv("PATH") ?: "/bin:/usr/bin";; at++) {
		const int len = (int)strcspn(at, ":");
		char path[PATH_MAX];

		snprintf(path, sizeof(path), "%.*s%s%s", len, at, len ? "/" : "", name);
		if (access(path, F_OK) == 0)
			return true;
		at += len;
		if (!*at)
			return false;
	}
}

/* A folder on PATH that may not be searched gives EACCES too, which shells take as not found. */
static int exec_failure(const char *name, int errnum)
{
	return errnum == EACCES && !strchr(name, '/') && !is_on_path(name) ? ENOENT : errnum;
}

static _Noreturn void run_child(int gate, char *const argv[], char *const envp[])
{
	const ssize_t got = TEMP_FAILURE_RETRY(read(gate, &(char){0}, 1));

	if (got < 0)
		send(gate, &(int){errno}, sizeof(int), MSG_NOSIGNAL);
	/* The end of the stream means that the parent gave up or died. */
	if (got != 1)
		_exit(STATUS_NOT_RELEASED);
	perf_restore_limit();
	signals_restore();
	execvpe(argv[0], argv, envp ?: environ);

	const int errnum = exec_failure(argv[0], errno);

	TEMP_FAILURE_RETRY(send(gate, &errnum, sizeof(errnum), MSG_NOSIGNAL));
	_exit(errnum == ENOENT || errnum == ENOTDIR ? STATUS_NOT_FOUND : STATUS_NOT_EXECUTABLE);
}

static uint64_t timeval_ns(struct timeval time)
{
	return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_usec * 1000;
}

static struct error *reap(struct workload *workload, int flags)
{
	struct rusage usage;
	int status = 0;
	const long pid = TEMP_FAILURE_RETRY(wait4(workload->pid, &status, flags, &usage));

	if (pid < 0)
		return error_errno(errno, "cannot wait for %s", workload->name);
	if (pid == 0)
		return NULL;
	workload->running = false;
	workload->user_ns = timeval_ns(usage.ru_utime);
	workload->system_ns = timeval_ns(usage.ru_stime);
	workload->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	workload->status =
		workload->signal ? STATUS_SIGNALLED + workload->signal : WEXITSTATUS(status);
	return NULL;
}

struct error *workload_reap(struct workload *workload)
{
	return workload->running ? reap(workload, WNOHANG) : NULL;
}

static void kill_and_reap(void *arg)
{
	struct workload *workload = arg;

	if (workload->running && kill(workload->pid, SIGKILL) == 0)
		TEMP_FAILURE_RETRY(waitpid(workload->pid, NULL, 0));
	workload->running = false;
}

struct error *workload_fork(struct workload *workload, char *const argv[], char *const envp[])
{
	int ends[2];

	*workload = (struct workload){.name = argv[0], .undo = {kill_and_reap, workload, NULL}};
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return error_errno(errno, "cannot start %s", argv[0]);

	const pid_t pid = fork();
	const int errnum = errno;

	if (pid == 0) {
		close(ends[0]);
		run_child(ends[1], argv, envp);
	}
	close(ends[1]);
	if (pid < 0) {
		close(ends[0]);
		return error_hint(error_errno(errnum, "cannot start %s", argv[0]),
				  "check free memory and the limit on processes (ulimit -u)");
	}
	workload->pid = pid;
	workload->gate = ends[0];
	workload->running = workload->held = true;
	undo_push(&workload->undo);
	return NULL;
}

static struct error *cannot_run(const char *name, int errnum)
{
	if (errnum == ENOENT && !strchr(name, '/'))
		return error_hint(
			error_new(ERROR_NOT_FOUND, "cannot run %s: command not found", name),
			"check the spelling and PATH; a program in this folder is ./%s", name);
	return error_hint(error_errno(errnum, "cannot run %s", name), "%s",
			  errnum == ENOENT
				  ? "check the path, and the interpreter that the file names"
				  : "check that it is a program, with execute permission");
}

struct error *workload_release(struct workload *workload)
{
	scoped(closep) int gate = workload->gate;
	int errnum = 0;

	workload->held = false;
	/* A child that was killed while it waited has closed its end: waiting will tell. */
	if (TEMP_FAILURE_RETRY(send(gate, "", 1, MSG_NOSIGNAL)) < 0 && errno != EPIPE)
		return error_errno(errno, "cannot start %s", workload->name);
	/* A successful exec closes the other end. */
	if (TEMP_FAILURE_RETRY(read(gate, &errnum, sizeof(errnum))) != sizeof(errnum))
		return NULL;
	TRY(reap(workload, 0));
	return cannot_run(workload->name, errnum);
}

void workload_signal(const struct workload *workload, int number, bool with_family)
{
	if (workload->running && with_family)
		tasks_signal_family(workload->pid, number);
	else if (workload->running)
		kill(workload->pid, number);
}

void workload_close(struct workload *workload)
{
	if (workload->held)
		closep(&workload->gate);
	workload->held = false;
	kill_and_reap(workload);
	undo_drop(&workload->undo);
}
