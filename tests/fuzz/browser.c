/*
 * Keys pressed in the browser, on any profile. The input is the screen's height and width, a byte
 * of options, KEYS keys and a pprof file. This file stands in for display.c, and checks that all
 * drawing stays on the screen.
 */
#include "tests/support/fuzz.h"

#include "base/sysroot.h"
#include "browser/browser.h"
#include "browser/display.h"
#include "format/pprof.h"
#include "profile/shown.h"

#include <string.h>

enum {
	KEYS = 61,
	START = 3 + KEYS,
};

static struct area screen;
static const uint8_t *keys, *end_of_keys;

struct error *display_check(void)
{
	return NULL;
}

struct error *display_open(void)
{
	return NULL;
}

void display_close(void)
{
}
void display_clear(void)
{
}
void display_show(void)
{
}
void display_repaint(void)
{
}

struct area display_area(void)
{
	return screen;
}

void display_put(struct area area, struct look look, const char *text)
{
	if (look.tint >= TINTS || strchr(text, '\n') ||
	    (area.height && area.width &&
	     (area.top >= screen.height || area.left >= screen.width ||
	      area.width > screen.width - area.left)))
		abort();
}

/* The bytes from 128 on are the keys that are no character. PRESS_OTHER brings a new size. */
int display_key(void)
{
	const int byte = keys < end_of_keys ? *keys++ : 0;
	const int key = byte < 128 ? byte : PRESS_UP + byte % (PRESS_HANGUP - PRESS_UP);

	if (key == PRESS_OTHER)
		screen = (struct area){.height = screen.width % 61 + 1,
				       .width = screen.height * (size_t)byte % 255 + 1};
	return key ?: PRESS_NONE;
}

static struct error *fetch(void *arg, bool with_lines __attribute__((unused)),
			   const struct profile **profile)
{
	*profile = arg;
	return NULL;
}

static struct error *refuse_to_save(const struct browser_request *request __attribute__((unused)),
				    const char *path,
				    const struct query *query __attribute__((unused)))
{
	return error_new(ERROR_INPUT, "cannot write %s", path);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	scoped(profile_freep) struct profile *profile = profile_new();

	if (size < START ||
	    error_discard(pprof_parse(data + START, size - START, "input", profile)))
		return 0;

	const bool compares = data[2] & 1 && !profile->negatives;
	const struct browser_request request = {
		&(struct profile_style){.inlined = data[2] & 2, .waits = data[2] & 4},
		.query.runs_before = compares,
		.annotate.objdump = "/nonexistent",
		.live = !compares && data[2] & 8,
		.output = -1,
		.fetch = fetch,
		.arg = profile,
		.save = refuse_to_save};
	scoped(browser_closep) struct browser *browser = NULL;
	bool quit = false;

	sysroot_set("/nonexistent");
	screen = (struct area){.height = data[0] % 64U + 1, .width = data[1] + 1U};
	keys = data + 3;
	end_of_keys = data + START;
	if (compares) {
		profile_next_run(profile);
		if (error_discard(pprof_parse(data + START, size - START, "input", profile)))
			return 0;
	}
	shown_settle(profile, compares);
	if (error_discard(browser_open(&request, &browser)))
		return 0;
	/* A zero is a pause in the typing, in which a live view gets its next profile. */
	while (!error_discard(browser_step(browser, &quit)) && !quit && keys < end_of_keys && *keys)
		if (request.live)
			browser_renew(browser);
	return 0;
}
