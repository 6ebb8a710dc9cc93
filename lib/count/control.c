#include "count/control.h"

#include "base/entry.h"
#include "base/number.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

bool control_request_parse(struct control_request *request, const char *text)
{
	const char *paths = text_after(text, "fifo:");
	const char *ends = paths ?: text_after(text, "fd:");

	if (!ends)
		return false;

	const char *comma = strchrnul(ends, ',');

	control_request_free(request);
	*request = (struct control_request){xstrndup(ends, (size_t)(comma - ends)),
					    *comma && comma[1] ? xstrdup(comma + 1) : NULL, paths};
	return *request->commands;
}

void control_request_free(struct control_request *request)
{
	free(request->commands);
	free(request->acks);
}

/* Opening both ends waits for no partner, and outlasts any number of them. */
static struct error *open_fifo(const char *path, int *fd)
{
	scoped(entry_close) struct folder_entry entry = {0};
	struct error *error = entry_find(&entry, path, false);
	struct stat status;

	if (error)
		return error_context(error, "--control: cannot open %s", path);
	*fd = entry_open(&entry, O_RDWR | O_NONBLOCK, 0);
	if (*fd < 0 || fstat(*fd, &status))
		return error_hint(error_errno(errno, "--control: cannot open %s", path),
				  "make it with mkfifo");
	if (!S_ISFIFO(status.st_mode))
		return error_hint(error_new(ERROR_INPUT, "--control: %s is not a FIFO", path),
				  "make one with mkfifo");
	return NULL;
}

static struct error *borrow(const char *number, int useless_mode, int *fd)
{
	uint64_t value = 0;

	if (number_parse(number, &value) && value <= INT_MAX)
		*fd = fcntl((int)value, F_DUPFD_CLOEXEC, 3);
	if (*fd >= 0 && (fcntl(*fd, F_GETFL) & O_ACCMODE) != useless_mode)
		return NULL;
	return error_hint(error_new(ERROR_INPUT, "--control: descriptor %s is not open for %s",
				    number, useless_mode == O_WRONLY ? "reading" : "writing"),
			  "open it in the shell, as with 3<>FIFO, or give fifo:PATH");
}

struct error *control_open(struct control *control, const struct control_request *request)
{
	if (!request->commands)
		return NULL;
	*control = (struct control){.is_open = true, .commands = -1, .acks = -1};
	TRY(request->fifos ? open_fifo(request->commands, &control->commands)
			   : borrow(request->commands, O_WRONLY, &control->commands));
	if (!request->acks)
		return NULL;
	return request->fifos ? open_fifo(request->acks, &control->acks)
			      : borrow(request->acks, O_RDONLY, &control->acks);
}

/* A borrowed descriptor shares its flags with its owner's, so it cannot be made non-blocking. */
static bool is_ready(int fd, short event)
{
	return poll(&(struct pollfd){fd, event, 0}, 1, 0) > 0;
}

static enum control_command command_of(const char *line)
{
	static const char *const words[] = {[CONTROL_ENABLE] = "enable",
					    [CONTROL_DISABLE] = "disable",
					    [CONTROL_STOP] = "stop",
					    [CONTROL_PING] = "ping"};

	for (enum control_command command = CONTROL_ENABLE; command < CONTROL_UNKNOWN; command++)
		if (text_equal(line, words[command]))
			return command;
	return CONTROL_UNKNOWN;
}

enum control_command control_next(struct control *control)
{
	/* The bound keeps an endless stream from holding up the count. */
	for (size_t i = 0; i < sizeof(control->line) && is_ready(control->commands, POLLIN); i++) {
		char byte = 0;
		const ssize_t got = read(control->commands, &byte, 1);

		if (got < 0 && (errno == EAGAIN || errno == EINTR))
			return CONTROL_NONE;
		if (got <= 0)
			closep(&control->commands);
		if (!strchr("\r\n", byte)) {
			if (control->length < sizeof(control->line) - 1)
				control->line[control->length++] = byte;
			control->line[control->length] = '\0';
		} else if (control->length) {
			control->length = 0;
			return command_of(control->line);
		}
	}

	/* perf also takes a command with no end of line, and programs rely on that. */
	const enum control_command unended =
		control->length ? command_of(control->line) : CONTROL_UNKNOWN;

	if (unended == CONTROL_UNKNOWN)
		return CONTROL_NONE;
	control->length = 0;
	return unended;
}

void control_acknowledge(const struct control *control)
{
	/* perf sends the NUL too, and its clients read five bytes. */
	static const char ack[] = "ack\n";

	if (is_ready(control->acks, POLLOUT))
		TEMP_FAILURE_RETRY(write(control->acks, ack, sizeof(ack)));
}

void control_close(struct control *control)
{
	if (!control->is_open)
		return;
	closep(&control->commands);
	closep(&control->acks);
	*control = (struct control){0};
}
