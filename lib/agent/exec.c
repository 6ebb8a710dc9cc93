/*
 * Every way of starting a program. The agent took itself out of the environment, so each wrapper
 * puts it back, for programs that can load it. glibc's functions call each other directly, so none
 * can be left to another's wrapper.
 */
#include "agent/agent.h"

#include <alloca.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

enum {
	MOST_STACK = 64 << 10,     /* for a copy of the environment */
	MOST_ARGUMENT = 128 << 10, /* the kernel's limit on one string */
};

struct exec_call {
	enum {
		CALL_EXECVE,
		CALL_EXECVPE,
		CALL_FEXECVE,
		CALL_EXECVEAT,
		CALL_SPAWN,
		CALL_SPAWNP,
		CALL_PIDFD_SPAWN,
		CALL_PIDFD_SPAWNP,
	} kind;
	const char *path;
	char *const *argv;
	int fd, flags;
	pid_t *pid; /* or the descriptor that stands for it */
	const posix_spawn_file_actions_t *actions;
	const posix_spawnattr_t *attr;
};

static bool is_spawn(const struct exec_call *call)
{
	return call->kind >= CALL_SPAWN;
}

/* Gives 0 or an errno. */
static int pass_on(const struct exec_call *call, char *const *envp)
{
	const struct wrapped *next = &agent.next;

	if (is_spawn(call)) {
		pidfd_spawn_function *const ways[] = {next->posix_spawn, next->posix_spawnp,
						      next->pidfd_spawn, next->pidfd_spawnp};
		pidfd_spawn_function *const spawn = ways[call->kind - CALL_SPAWN];

		return spawn ? spawn(call->pid, call->path, call->actions, call->attr, call->argv,
				     envp)
			     : ENOSYS;
	}
	if (call->kind == CALL_EXECVE)
		next->execve(call->path, call->argv, envp);
	else if (call->kind == CALL_EXECVPE)
		next->execvpe(call->path, call->argv, envp);
	else if (call->kind == CALL_FEXECVE)
		next->fexecve(call->fd, call->argv, envp);
	else
		next->syscall(SYS_execveat, call->fd, call->path, call->argv, envp, call->flags);
	return errno;
}

char *agent_put_number(char *at, unsigned int number)
{
	if (number >= 10)
		at = agent_put_number(at, number / 10);
	*at = (char)('0' + number % 10);
	return at + 1;
}

static const char *find_program(const struct exec_call *call, char *buffer)
{
	if (call->kind == CALL_EXECVPE || call->kind == CALL_SPAWNP ||
	    call->kind == CALL_PIDFD_SPAWNP)
		return preload_search(call->path, buffer);
	if (call->fd < 0 || *call->path == '/' || strlen(call->path) > PATH_MAX - 32)
		return call->path;

	char *end = agent_put_number(stpcpy(buffer, "/proc/self/fd/"), (unsigned int)call->fd);

	stpcpy(stpcpy(end, *call->path ? "/" : ""), call->path);
	return buffer;
}

static enum obstacle check_program(const char *path, char *const *envp)
{
	const enum obstacle obstacle = preload_check(path);

	if (obstacle)
		return obstacle;
	if (preload_find(envp, AGENT_VARIABLE))
		return OBSTACLE_NESTED;
	if (!agent_is_reachable())
		return OBSTACLE_UNREACHABLE;
	return preload_size(envp, agent.library) > MOST_STACK ? OBSTACLE_NO_ROOM : OBSTACLE_NONE;
}

/* Not inlined, so that the buffer is off the stack before libc puts its own there. */
__attribute__((noinline)) static enum obstacle check_call(const struct exec_call *call,
							  char *const *envp)
{
	KEEP_ERRNO;
	char buffer[PATH_MAX];

	return check_program(find_program(call, buffer), envp);
}

static int pass_on_preloaded(const struct exec_call *call, char *const *envp)
{
	void *room = alloca(preload_size(envp, agent.library));
	/* The new program adds all of this thread's time so far, which leaves its own start-up. */
	const int64_t used = is_spawn(call) ? 0 : agent_cpu_time();

	agent_account(ACCOUNT_STARTING, -used);

	const int errnum = pass_on(call, preload_add(envp, agent.library, agent.setting, room));

	agent_account(ACCOUNT_STARTING, used);
	return errnum;
}

/* An exec that succeeds does not come back, so the note is made first. */
static int pass_on_noted(const struct exec_call *call, char *const *envp, enum obstacle obstacle)
{
	agent_note(obstacle, 0, *call->path ? call->path : "a program run by descriptor");

	const int errnum = pass_on(call, envp);

	if (errnum)
		agent_take_back_note(obstacle);
	return errnum;
}

static void before_start(bool for_exec)
{
	KEEP_ERRNO;

	if (for_exec && agent_is_home())
		thread_before_exec();
	if (agent.trigger->reveal)
		agent.trigger->reveal(for_exec);
}

static void after_start(bool for_exec)
{
	KEEP_ERRNO;

	if (agent.trigger->conceal)
		agent.trigger->conceal();
	if (for_exec && agent_is_home())
		thread_after_failed_exec();
}

static int start_program(const struct exec_call *call, char *const *envp)
{
	agent_next_all();
	if (!agent.trigger || !call->path)
		return pass_on(call, envp);

	enum obstacle obstacle = check_call(call, envp);
	/* Shells search PATH by trying each folder. Stopping for each would cost their samples. */
	const bool for_exec = !is_spawn(call) && obstacle != OBSTACLE_MISSING;
	int errnum = 0;

	before_start(for_exec);
	if (!obstacle && (errnum = pass_on_preloaded(call, envp)) == E2BIG)
		obstacle = OBSTACLE_NO_ROOM;
	if (obstacle)
		errnum = pass_on_noted(call, envp, obstacle);
	after_start(for_exec);
	return errnum;
}

static int exec(struct exec_call call, char *const *envp)
{
	errno = start_program(&call, envp);
	return -1;
}

EXPORTED int execve(const char *path, char *const argv[], char *const envp[])
{
	return exec((struct exec_call){CALL_EXECVE, path, argv, .fd = AT_FDCWD}, envp);
}

EXPORTED int execv(const char *path, char *const argv[])
{
	return exec((struct exec_call){CALL_EXECVE, path, argv, .fd = AT_FDCWD}, environ);
}

EXPORTED int execvpe(const char *file, char *const argv[], char *const envp[])
{
	return exec((struct exec_call){CALL_EXECVPE, file, argv, .fd = AT_FDCWD}, envp);
}

EXPORTED int execvp(const char *file, char *const argv[])
{
	return exec((struct exec_call){CALL_EXECVPE, file, argv, .fd = AT_FDCWD}, environ);
}

EXPORTED int fexecve(int fd, char *const argv[], char *const envp[])
{
	return exec((struct exec_call){CALL_FEXECVE, "", argv, .fd = fd}, envp);
}

EXPORTED int execveat(int fd, const char *path, char *const argv[], char *const envp[], int flags)
{
	return exec((struct exec_call){CALL_EXECVEAT, path, argv, .fd = fd, .flags = flags}, envp);
}

#ifdef __powerpc64__
long syscall_exec(long number, long a, long b, long c, long d, long e)
{
	return number == SYS_execve ? execve((char *)a, (char **)b, (char **)c)
				    : execveat((int)a, (char *)b, (char **)c, (char **)d, (int)e);
}

long syscall_failed(int errnum)
{
	errno = errnum;
	return -1;
}
#endif

static int exec_list(struct exec_call call, const char *first, va_list rest, bool has_environment)
{
	size_t count = 0;
	va_list copy;

	va_copy(copy, rest);
	for (const char *arg = first; arg; arg = va_arg(copy, const char *))
		count++;
	va_end(copy);

	char **argv = alloca((count + 1) * sizeof(*argv));

	argv[0] = (char *)first;
	for (size_t i = 1; i <= count; i++)
		argv[i] = va_arg(rest, char *);
	call.argv = argv;
	return exec(call, has_environment ? va_arg(rest, char *const *) : environ);
}

#define EXEC_LIST(name, kind, has_environment) \
	EXPORTED int name(const char *path, const char *arg, ...) \
	{ \
		va_list rest; \
		va_start(rest, arg); \
		const int result = exec_list((struct exec_call){kind, path, .fd = AT_FDCWD}, arg, \
					     rest, has_environment); \
		va_end(rest); \
		return result; \
	}

EXEC_LIST(execl, CALL_EXECVE, false)
EXEC_LIST(execle, CALL_EXECVE, true)
EXEC_LIST(execlp, CALL_EXECVPE, false)

#define SPAWN(name, kind) \
	EXPORTED int name(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions, \
			  const posix_spawnattr_t *attr, char *const argv[], char *const envp[]) \
	{ \
		return start_program( \
			&(struct exec_call){kind, path, argv, AT_FDCWD, 0, pid, actions, attr}, \
			envp); \
	}

SPAWN(posix_spawn, CALL_SPAWN)
SPAWN(posix_spawnp, CALL_SPAWNP)
SPAWN(pidfd_spawn, CALL_PIDFD_SPAWN)
SPAWN(pidfd_spawnp, CALL_PIDFD_SPAWNP)

static char *put_quoted(char *at, const char *text)
{
	for (*at++ = '\''; *text; text++) {
		if (*text == '\'')
			at = stpcpy(at, "'\\''");
		else
			*at++ = *text;
	}
	return stpcpy(at, "'");
}

/*
 * system() and popen() take their environment from `environ`, which other threads share. So libc's
 * shell is given a command that sets the two variables and becomes a second shell, with the agent.
 * NULL if the command must run as it is.
 */
static char *preloaded_command(const char *command)
{
	KEEP_ERRNO;
	const size_t size = 4 * (strlen(command) + strlen(agent.library) + sizeof(agent.setting));
	const enum obstacle obstacle = check_program("/bin/sh", environ);
	char *text = obstacle ? NULL : malloc(size);

	if (text) {
		char *at = stpcpy(text, "export LD_PRELOAD=\"${LD_PRELOAD+$LD_PRELOAD:}\"");

		at = put_quoted(stpcpy(put_quoted(at, agent.library), " "), agent.setting);
		at = stpcpy(put_quoted(stpcpy(at, "; exec /bin/sh -c -- "), command), " sh");
		if (at - text < MOST_ARGUMENT)
			return text;
	}
	free(text);
	agent_note(obstacle ?: OBSTACLE_NO_ROOM, 0, "/bin/sh");
	return NULL;
}

static char *before_shell(const char *command)
{
	agent_next();
	if (!agent.trigger || !command)
		return NULL;
	before_start(false);
	return preloaded_command(command);
}

static void after_shell(char **command)
{
	KEEP_ERRNO;

	if (agent.trigger)
		after_start(false);
	free(*command);
}

EXPORTED int system(const char *command)
{
	__attribute__((cleanup(after_shell))) char *preloaded = before_shell(command);

	return agent.next.system(preloaded ?: command);
}

EXPORTED FILE *popen(const char *command, const char *mode)
{
	__attribute__((cleanup(after_shell))) char *preloaded = before_shell(command);

	return agent.next.popen(preloaded ?: command, mode);
}
