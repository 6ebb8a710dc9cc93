#include "target/signals.h"

#include <errno.h>
#include <sys/signalfd.h>
#include <unistd.h>

static const int changed[] = {SIGCHLD, SIGPIPE, SIGXFSZ};

struct error *signals_hold(struct signals *signals)
{
	struct sigaction hangup = {0};
	sigset_t taken;

	sigemptyset(&taken);
	sigaddset(&taken, SIGCHLD);
	sigaddset(&taken, SIGTERM);
	/* A script's background job ignores these two, yet `kill -INT` is how scripts stop perf. */
	sigaddset(&taken, SIGINT);
	sigaddset(&taken, SIGQUIT);
	sigaction(SIGHUP, NULL, &hangup);
	if (hangup.sa_handler != SIG_IGN)
		sigaddset(&taken, SIGHUP);

	*signals = (struct signals){.fd = signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK)};
	if (signals->fd < 0)
		return error_errno(errno, "cannot watch for signals");
	signals->held = true;
	sigprocmask(SIG_BLOCK, &taken, &signals->old_mask);
	for (size_t i = 0; i < ARRAY_LEN(changed); i++) {
		/* With SIGCHLD ignored, the kernel would discard the command's status. */
		const struct sigaction action = {.sa_handler =
							 changed[i] == SIGCHLD ? SIG_DFL : SIG_IGN};

		sigaction(changed[i], &action, &signals->old_actions[i]);
	}
	return NULL;
}

int signals_next(struct signals *signals)
{
	struct signalfd_siginfo info;

	while (TEMP_FAILURE_RETRY(read(signals->fd, &info, sizeof(info))) == sizeof(info)) {
		const int number = (int)info.ssi_signo;

		if (number == SIGCHLD)
			continue;
		signals->caught = number;
		/* The terminal sends its keys' signals to the command as well. */
		if (info.ssi_code != SI_KERNEL || number == SIGHUP)
			return number;
	}
	return 0;
}

void signals_restore(const struct signals *signals)
{
	for (size_t i = 0; i < ARRAY_LEN(changed); i++)
		sigaction(changed[i], &signals->old_actions[i], NULL);
	sigprocmask(SIG_SETMASK, &signals->old_mask, NULL);
}

void signals_close(struct signals *signals)
{
	if (signals->held)
		closep(&signals->fd);
	signals->held = false;
}
