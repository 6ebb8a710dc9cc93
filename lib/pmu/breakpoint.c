#include "pmu/breakpoint.h"

#include "base/number.h"
#include "base/text.h"

#include <linux/hw_breakpoint.h>
#include <strings.h>

static bool is_percpu(const char *text)
{
	return strncasecmp(text, "percpu:", strlen("percpu:")) == 0;
}

bool breakpoint_is(const char *text)
{
	/* tracefs has a "percpu" subsystem too, whose tracepoints all start with its name. */
	return strncasecmp(text, "mem:", strlen("mem:")) == 0 ||
	       (is_percpu(text) && !text_glob("percpu:percpu_*_percpu*", text) &&
		!text_glob("percpu:percpu_*_chunk*", text) && !strchr(text, '*'));
}

static struct error *malformed(const struct event *event, const char *what)
{
	return error_hint(error_new(ERROR_INPUT, "%s", what), "write %s",
			  event->percpu ? "percpu:SYMBOL[+OFFSET][/LENGTH][:rw]"
					: "mem:ADDRESS[/LENGTH][:rwx], with 0x before hex");
}

static struct error *scan_place(const char **at, struct event *event)
{
	if (!event->percpu)
		return number_scan(at, 0, &event->config[1])
			       ? NULL
			       : malformed(event, "the address is not a number");

	const size_t len = strcspn(*at, "+/:");

	event->percpu->symbol = xstrndup(*at, len);
	*at += len;
	if (!len)
		return malformed(event, "the symbol is missing");
	if (**at == '+' && (++*at, !number_scan(at, 0, &event->percpu->offset)))
		return malformed(event, "the offset is not a number");
	return NULL;
}

static struct error *scan_access(const char **at, struct event *event)
{
	const size_t len = **at == ':' ? strspn(*at + 1, "rwxRWX") : 0;

	event->bp_type = len ? HW_BREAKPOINT_EMPTY : HW_BREAKPOINT_RW;
	for (size_t i = 1; i <= len; i++) {
		const char letter = text_lower((*at)[i]);

		event->bp_type |= letter == 'r'   ? HW_BREAKPOINT_R
				  : letter == 'w' ? HW_BREAKPOINT_W
						  : HW_BREAKPOINT_X;
	}
	*at += len ? len + 1 : 0;
	if ((event->bp_type & HW_BREAKPOINT_X) &&
	    (event->percpu || event->bp_type != HW_BREAKPOINT_X))
		return error_hint(
			error_new(ERROR_INPUT, "one breakpoint cannot watch both code and data"),
			"use x alone, on a mem: event");
	return NULL;
}

struct error *breakpoint_parse(const char *text, struct event *event, const char **letters)
{
	const char *at = strchr(text, ':') + 1;

	if (is_percpu(text))
		event->percpu = xcalloc(1, sizeof(*event->percpu));
	TRY(scan_place(&at, event));
	if (*at == '/' && (at++, !number_scan(&at, 0, &event->config[2]) || !event->config[2]))
		return malformed(event, "the length is not a positive number");
	TRY(scan_access(&at, event));
	if (*at && *at != ':')
		return malformed(event, "there is stray text after the place or the access");
	*letters = at + (*at == ':');
	if (event->config[2] || event->percpu)
		return NULL;
#if defined(__x86_64__) || defined(__i386__)
	/* x86 wants the size of a long for an instruction. */
	event->config[2] = event->bp_type == HW_BREAKPOINT_X ? sizeof(long) : HW_BREAKPOINT_LEN_4;
#else
	event->config[2] = HW_BREAKPOINT_LEN_4;
#endif
	return NULL;
}
