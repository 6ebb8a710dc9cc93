#include "target/signals.h"

#include "base/pipe.h"

#include <errno.h>
#include <sys/signalfd.h>
#include <unistd.h>

static const int changed[] = {SIGCHLD, SIGPIPE, SIGXFSZ};

/* What pmutool started with. It outlasts a hold, since the signals stay blocked. */
static struct {
	bool saved;
	sigset_t mask;
	struct sigaction actions[ARRAY_LEN(changed)];
} original;

static bool has_action(int number)
{
	struct sigaction action = {0};

	return sigaction(number, NULL, &action) || action.sa_handler != SIG_DFL;
}

static sigset_t taken_signals(void)
{
	static const int left[] = {SIGPIPE, SIGXFSZ, SIGCONT, SIGTSTP,
				   SIGTTIN, SIGTTOU, SIGURG,  SIGWINCH};
	/* A real fault ends us even if it is blocked, but a sanitizer's handler could not report
	 * it. */
	static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE};
	sigset_t taken;

	sigfillset(&taken);
	for (size_t i = 0; i < ARRAY_LEN(left); i++)
		sigdelset(&taken, left[i]);
	for (size_t i = 0; i < ARRAY_LEN(faults); i++) {
		if (has_action(faults[i]))
			sigdelset(&taken, faults[i]);
	}
	return taken;
}

struct error *signals_hold(struct signals *signals)
{
	const sigset_t taken = taken_signals();

	*signals = (struct signals){.fd = signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK)};
	if (signals->fd < 0)
		return error_errno(errno, "cannot watch for signals");
	signals->held = true;
	if (original.saved)
		return NULL;
	original.saved = true;
	sigprocmask(SIG_BLOCK, &taken, &original.mask);
	for (size_t i = 0; i < ARRAY_LEN(changed); i++) {
		/* With SIGCHLD ignored, the kernel would discard the command's status. */
		const struct sigaction action = {.sa_handler =
							 changed[i] == SIGCHLD ? SIG_DFL : SIG_IGN};

		sigaction(changed[i], &action, &original.actions[i]);
	}
	return NULL;
}

int signals_next(struct signals *signals, bool has_command)
{
	struct signalfd_siginfo info;

	while (TEMP_FAILURE_RETRY(read(signals->fd, &info, sizeof(info))) == sizeof(info)) {
		const int number = (int)info.ssi_signo;
		const bool is_key = number == SIGINT || number == SIGQUIT;

		/*
		 * One that we were started deaf to, as by nohup, is ignored. But so are the keys'
		 * in a script's background job, and `kill -INT` is how scripts stop perf.
		 */
		if (number == SIGCHLD || (!is_key && number != SIGTERM && has_action(number)))
			continue;
		if (number == SIGTERM)
			pipe_stop_waiting();
		if (is_key || number == SIGTERM || number == SIGHUP || !has_command)
			signals->caught = number;
		else
			signals->passed = number;
		/* The terminal sends its keys' signals to the command as well. */
		if (!is_key || info.ssi_code != SI_KERNEL)
			return number;
	}
	return 0;
}

void signals_restore(void)
{
	for (size_t i = 0; i < ARRAY_LEN(changed); i++)
		sigaction(changed[i], &original.actions[i], NULL);
	sigprocmask(SIG_SETMASK, &original.mask, NULL);
}

void signals_close(struct signals *signals)
{
	if (signals->held)
		closep(&signals->fd);
	signals->held = false;
}
