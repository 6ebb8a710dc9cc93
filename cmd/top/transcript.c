#include "cmd/top/transcript.h"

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

static bool open_terminal(struct transcript *transcript)
{
	struct termios modes;
	struct winsize size;

	transcript->source = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK);
	if (transcript->source < 0 || unlockpt(transcript->source))
		return false;
	transcript->terminal =
		open(ptsname(transcript->source) ?: "", O_RDWR | O_NOCTTY | O_CLOEXEC);
	if (transcript->terminal < 0 || tcgetattr(transcript->terminal, &modes))
		return false;
	modes.c_oflag &= ~(tcflag_t)OPOST;
	tcsetattr(transcript->terminal, TCSANOW, &modes);
	if (!ioctl(STDOUT_FILENO, TIOCGWINSZ, &size))
		ioctl(transcript->terminal, TIOCSWINSZ, &size);
	return true;
}

struct error *transcript_open(struct transcript *transcript)
{
	const char *folder = getenv("TMPDIR") ?: "/var/tmp";

	transcript->terminal = transcript->source = -1;
	transcript->path = xasprintf("%s/pmutool-output.XXXXXX", folder);
	transcript->stop = eventfd(0, EFD_CLOEXEC);
	transcript->file = mkostemp(transcript->path, O_CLOEXEC);
	if (transcript->file < 0)
		return error_hint(
			error_errno(errno, "cannot keep the command's output in %s", folder),
			"set TMPDIR to another folder, or give --stdio");
	if (transcript->stop < 0 || !open_terminal(transcript))
		return error_hint(error_errno(errno, "cannot make a terminal for the command"),
				  "give --stdio");
	return NULL;
}

/* Gives how much it copied, or -1 once nothing more can be. */
static ssize_t copy_some(struct transcript *transcript, int to)
{
	if (transcript->first == transcript->end) {
		const ssize_t got =
			read(transcript->source, transcript->buffer, sizeof(transcript->buffer));

		if (got <= 0)
			return got < 0 && errno == EAGAIN ? 0 : -1;
		transcript->first = 0;
		transcript->end = (size_t)got;
	}

	const ssize_t written = TEMP_FAILURE_RETRY(write(to, transcript->buffer + transcript->first,
							 transcript->end - transcript->first));

	transcript->first += (size_t)MAX(written, 0);
	return written;
}

static void copy_until_stopped(struct transcript *transcript, int to)
{
	struct pollfd fds[] = {{transcript->stop, POLLIN, 0}, {transcript->source, POLLIN, 0}};

	do
		poll(fds, ARRAY_LEN(fds), transcript->first < transcript->end ? 0 : -1);
	while (!fds[0].revents && copy_some(transcript, to) >= 0);
}

static void *copy_to_file(void *arg)
{
	struct transcript *transcript = arg;

	copy_until_stopped(transcript, transcript->file);
	return NULL;
}

void transcript_start(struct transcript *transcript)
{
	if (!transcript->path)
		return;
	closep(&transcript->terminal);
	transcript->has_thread = thread_start_quiet(&transcript->thread, copy_to_file, transcript);
}

/* Gives whether that was all of it. */
static bool print_end(const struct transcript *transcript)
{
	const off_t start = MAX(lseek(transcript->file, 0, SEEK_END) - MOST_PRINTED, 0);
	scoped(freep) char *text = xcalloc(MOST_PRINTED, 1);
	const size_t size = (size_t)MAX(pread(transcript->file, text, MOST_PRINTED, start), 0);
	const char *line_end = start ? memchr(text, '\n', size) : NULL;
	const size_t skipped = line_end ? (size_t)(line_end + 1 - text) : 0;

	return fwrite(text + skipped, 1, size - skipped, stdout) == size && !fflush(stdout) &&
	       !start;
}

/* Processes that outlive the command would lose their output, or be ended for it. */
static void pass_on_rest(struct transcript *transcript)
{
	ssize_t copied = 0;

	for (ssize_t all = 0;
	     all < MOST_WAITING && (copied = copy_some(transcript, STDOUT_FILENO)) > 0;)
		all += copied;
	if (copied < 0 || fork())
		return;
	signals_restore();
	transcript->stop = -1;
	copy_until_stopped(transcript, STDOUT_FILENO);
	_exit(0);
}

void transcript_close(struct transcript *transcript)
{
	if (!transcript->path)
		return;
	closep(&transcript->terminal);
	if (transcript->has_thread && !eventfd_write(transcript->stop, 1))
		pthread_join(transcript->thread, NULL);

	const bool printed = transcript->file < 0 || print_end(transcript);

	if (transcript->file >= 0 && transcript->source >= 0)
		pass_on_rest(transcript);
	if (!printed)
		terminal_paragraph(stderr, "", "The rest of the command's output is in %s.",
				   transcript->path);
	else if (transcript->file >= 0)
		unlink(transcript->path);
	closep(&transcript->file);
	closep(&transcript->source);
	closep(&transcript->stop);
	free(take(transcript->path));
}
