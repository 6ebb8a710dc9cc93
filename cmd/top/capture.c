#include "cmd/top/capture.h"

#include "base/file.h"
#include "base/thread.h"
#include "render/terminal.h"
#include "target/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <termios.h>
#include <unistd.h>

enum {
	/* A terminal may remember no more than some 2,000 lines. */
	MOST_PRINTED = 64 << 10,
	MOST_WAITING = 1 << 20, /* more than a terminal holds back */
};

static bool open_terminal(struct capture *capture)
{
	struct termios modes;
	struct winsize size;

	capture->source = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK);
	if (capture->source < 0 || unlockpt(capture->source))
		return false;
	capture->terminal = open(ptsname(capture->source) ?: "", O_RDWR | O_NOCTTY | O_CLOEXEC);
	if (capture->terminal < 0 || tcgetattr(capture->terminal, &modes))
		return false;
	modes.c_oflag &= ~(tcflag_t)OPOST;
	tcsetattr(capture->terminal, TCSANOW, &modes);
	if (!ioctl(STDOUT_FILENO, TIOCGWINSZ, &size))
		ioctl(capture->terminal, TIOCSWINSZ, &size);
	return true;
}

struct error *capture_open(struct capture *capture)
{
	const char *folder = getenv("TMPDIR") ?: "/var/tmp";

	capture->terminal = capture->source = -1;
	capture->path = xasprintf("%s/pmutool-output.XXXXXX", folder);
	capture->stop = eventfd(0, EFD_CLOEXEC);
	capture->file = mkostemp(capture->path, O_CLOEXEC);
	if (capture->file < 0)
		return error_hint(
			error_errno(errno, "cannot keep the command's output in %s", folder),
			"set TMPDIR to another folder, or give --stdio");
	if (capture->stop < 0 || !open_terminal(capture))
		return error_hint(error_errno(errno, "cannot make a terminal for the command"),
				  "give --stdio");
	return NULL;
}

/* Gives how much it copied, or -1 once nothing more can be. */
static ssize_t copy_some(struct capture *capture, int to)
{
	if (capture->first == capture->end) {
		const ssize_t got = read(capture->source, capture->buffer, sizeof(capture->buffer));

		if (got <= 0)
			return got < 0 && errno == EAGAIN ? 0 : -1;
		capture->first = 0;
		capture->end = (size_t)got;
	}

	const ssize_t written = TEMP_FAILURE_RETRY(
		write(to, capture->buffer + capture->first, capture->end - capture->first));

	capture->first += (size_t)MAX(written, 0);
	return written;
}

static void copy_until_stopped(struct capture *capture, int to)
{
	struct pollfd fds[] = {{capture->stop, POLLIN, 0}, {capture->source, POLLIN, 0}};

	do
		poll(fds, ARRAY_LEN(fds), capture->first < capture->end ? 0 : -1);
	while (!fds[0].revents && copy_some(capture, to) >= 0);
}

static void *copy_to_file(void *arg)
{
	struct capture *capture = arg;

	copy_until_stopped(capture, capture->file);
	return NULL;
}

void capture_start(struct capture *capture)
{
	if (!capture->path)
		return;
	closep(&capture->terminal);
	capture->has_thread = thread_start_quiet(&capture->thread, copy_to_file, capture);
}

/* Gives whether that was all of it. */
static bool print_end(const struct capture *capture)
{
	const off_t start = MAX(lseek(capture->file, 0, SEEK_END) - MOST_PRINTED, 0);
	scoped(freep) char *text = xcalloc(MOST_PRINTED, 1);
	const size_t size = (size_t)MAX(pread(capture->file, text, MOST_PRINTED, start), 0);
	const char *line_end = start ? memchr(text, '\n', size) : NULL;
	const size_t skipped = line_end ? (size_t)(line_end + 1 - text) : 0;

	return fwrite(text + skipped, 1, size - skipped, stdout) == size && !fflush(stdout) &&
	       !start;
}

/* Processes that outlive the command would lose their output, or be ended for it. */
static void pass_on_rest(struct capture *capture)
{
	ssize_t copied = 0;

	for (ssize_t all = 0;
	     all < MOST_WAITING && (copied = copy_some(capture, STDOUT_FILENO)) > 0;)
		all += copied;
	if (copied < 0 || fork())
		return;
	signals_restore();
	capture->stop = -1;
	copy_until_stopped(capture, STDOUT_FILENO);
	_exit(0);
}

void capture_close(struct capture *capture)
{
	if (!capture->path)
		return;
	closep(&capture->terminal);
	if (capture->has_thread && !eventfd_write(capture->stop, 1))
		pthread_join(capture->thread, NULL);

	const bool printed = capture->file < 0 || print_end(capture);

	if (capture->file >= 0 && capture->source >= 0)
		pass_on_rest(capture);
	if (!printed)
		terminal_paragraph(stderr, "", "The rest of the command's output is in %s.",
				   capture->path);
	else if (capture->file >= 0)
		unlink(capture->path);
	closep(&capture->file);
	closep(&capture->source);
	closep(&capture->stop);
	free(take(capture->path));
}
