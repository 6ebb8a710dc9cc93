/*
 * failcall REPORT N error|interrupt PROGRAM...: makes the Nth system call that could fail, fail.
 * REPORT gets the number of such calls, the one that was failed, and whether a child was left.
 * It uses seccomp, since LeakSanitizer cannot work under ptrace.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	UNUSABLE = 77
};

#define CALL(name, errnum, interruptible) \
	{ \
#name, SYS_##name, errnum, interruptible \
	}

static const struct call {
	const char *name;
	int number, errnum;
	bool interruptible;
} calls[] = {
	CALL(openat, EMFILE, true),
	CALL(read, EIO, true),
	CALL(pread64, EIO, true),
	CALL(write, ENOSPC, true),
	CALL(getdents64, EIO, true),
	CALL(ppoll, ENOMEM, true),
	CALL(mmap, ENOMEM, false),
	CALL(perf_event_open, EMFILE, false),
	CALL(ioctl, EIO, false),
	CALL(clone, EAGAIN, false),
	CALL(pipe2, EMFILE, false),
	CALL(socketpair, EMFILE, false),
	CALL(socket, EMFILE, false),
	CALL(signalfd4, EMFILE, false),
	CALL(eventfd2, EMFILE, false),
	CALL(memfd_create, EMFILE, false),
	CALL(ftruncate, ENOSPC, false),
	CALL(linkat, ENOSPC, false),
	CALL(mkdirat, ENOSPC, false),
	CALL(pwrite64, ENOSPC, true),
	CALL(process_vm_readv, ENOMEM, false),
	CALL(sendto, ENOBUFS, true),
	CALL(recvfrom, ENOMEM, true),
	CALL(sendmsg, ENOBUFS, true),
	CALL(recvmsg, ENOMEM, true),
#ifdef SYS_rename
	CALL(rename, ENOSPC, false),
	CALL(mkdir, ENOSPC, false),
#else
	CALL(renameat, ENOSPC, false),
#endif
};

enum {
	CALLS = sizeof(calls) / sizeof(calls[0])
};

/* The listener gets the lowest free descriptor, which the parent copies while we are stopped. */
static void start(char **argv)
{
	struct sock_filter code[CALLS + 3] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};

	for (unsigned int i = 0; i < CALLS; i++)
		code[i + 1] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K,
							   (unsigned int)calls[i].number,
							   (unsigned char)(CALLS - i), 0);
	code[CALLS + 1] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
	code[CALLS + 2] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF);
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
		    &(struct sock_fprog){CALLS + 3, code}) < 0)
		_exit(UNUSABLE);
	raise(SIGSTOP);
	execvp(argv[0], argv);
	_exit(127);
}

/* The sanitizers make their own calls, which do not go through libc and must not fail. */
static bool is_from_libc(const struct seccomp_notif *request)
{
	char line[512];
	bool found = false;

	snprintf(line, sizeof(line), "/proc/%u/maps", request->pid);

	FILE *maps = fopen(line, "re");

	while (maps && !found && fgets(line, sizeof(line), maps)) {
		char *end = NULL;

		found = strtoull(line, &end, 16) <= request->data.instruction_pointer &&
			request->data.instruction_pointer < strtoull(end + 1, NULL, 16) &&
			strstr(line, "/libc.so");
	}
	if (maps)
		fclose(maps);
	return found;
}

struct trial {
	pid_t pid;
	long wanted, seen;
	bool interrupt, in_main;
	const char *failed;
};

static int verdict(struct trial *trial, const struct seccomp_notif *request)
{
	const struct call *call = calls;

	while (call->number != request->data.nr)
		call++;
	if (request->pid != (unsigned int)trial->pid)
		return 0;
	/* pmutool's first act is to open / as a path; what comes before is the loader's. */
	if (!trial->in_main) {
		trial->in_main = call->number == SYS_openat && (request->data.args[2] & O_PATH);
		return 0;
	}
	if ((trial->interrupt && !call->interruptible) || ++trial->seen != trial->wanted ||
	    !is_from_libc(request))
		return 0;
	trial->failed = call->name;
	return trial->interrupt ? EINTR : call->errnum;
}

/* Until `until` is readable or, if that is -1, nobody is left to ask for half a second. */
static void serve(struct trial *trial, int listener, int until)
{
	struct pollfd fds[] = {{listener, POLLIN, 0}, {until, POLLIN, 0}};

	while (poll(fds, 2, until < 0 ? 500 : -1) > 0 && (fds[0].revents & POLLIN)) {
		struct seccomp_notif request = {0};

		if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &request))
			continue;

		const int errnum = verdict(trial, &request);

		ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND,
		      &(struct seccomp_notif_resp){
			      request.id, 0, -errnum,
			      errnum ? 0 : (__u32)SECCOMP_USER_NOTIF_FLAG_CONTINUE});
	}
}

int main(int argc, char **argv)
{
	if (argc < 5)
		return 2;

	struct trial trial = {.wanted = strtol(argv[2], NULL, 10),
			      .interrupt = *argv[3] == 'i',
			      .failed = "none"};
	const int listener_number = dup(STDERR_FILENO);
	int status = 0;

	close(listener_number);
	/* Whatever the program leaves behind becomes our child. */
	prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
	trial.pid = fork();
	if (!trial.pid)
		start(argv + 4);
	if (trial.pid < 0 || waitpid(trial.pid, &status, WUNTRACED) < 0 || !WIFSTOPPED(status))
		return UNUSABLE;

	const int process = (int)syscall(SYS_pidfd_open, trial.pid, 0);
	const int listener = (int)syscall(__NR_pidfd_getfd, process, listener_number, 0);

	kill(trial.pid, listener < 0 ? SIGKILL : SIGCONT);
	if (listener < 0)
		return UNUSABLE;
	serve(&trial, listener, process);
	waitpid(trial.pid, &status, 0);

	const bool stray = waitpid(-1, NULL, WNOHANG) >= 0;
	FILE *report = fopen(argv[1], "we");

	if (stray)
		serve(&trial, listener, -1);
	if (!report || fprintf(report, "%ld %s %d\n", trial.seen, trial.failed, stray) < 0 ||
	    fclose(report))
		return 2;
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
