/*
 * The terminal, through ncursesw, which is loaded only now so that no other command pays for it.
 * There is one display. While it is open, the terminal is put back on Ctrl-Z, on a crash and when
 * memory runs out. The caller holds the other signals back (target/signals.h), and closes it.
 */
#pragma once

#include "base/error.h"
#include "render/terminal.h"

#include <poll.h>
#include <stdint.h>

/* Any other key is its character. */
enum {
	PRESS_NONE = -1,
	PRESS_ENTER = '\r',
	PRESS_ESCAPE = '\033',
	PRESS_UP = 0x110000,
	PRESS_DOWN,
	PRESS_LEFT,
	PRESS_RIGHT,
	PRESS_PAGE_UP,
	PRESS_PAGE_DOWN,
	PRESS_HOME,
	PRESS_END,
	PRESS_BACK_TAB,
	PRESS_ERASE,
	PRESS_OTHER, /* or the terminal has a new size */
	PRESS_HANGUP,
};

/* Backgrounds, for a flame graph. */
enum tint {
	TINT_NONE,
	TINT_WARM,
	TINT_WARMER,
	TINT_KERNEL,
	TINT_NEUTRAL,
	TINT_MORE,
	TINT_LESS,
	TINT_FOUND,
	TINTS,
};

struct look {
	enum style style;
	enum tint tint;
	bool reversed, underlined;
};

struct area {
	size_t top, left, height, width;
};

/* Loads the library, and fails for want of that or of a fit terminal. It must come first. */
struct error *display_check(void);

/* It draws on standard output, and reads keys from the same terminal. */
struct error *display_open(void);
void display_close(void);

/* The whole screen. */
struct area display_area(void);

/* The first starts a new picture, and the second puts it on the screen. */
void display_clear(void);
void display_show(void);
/* For when something else has written on the terminal. */
void display_repaint(void);

/*
 * Puts a page's line, or any text that has been made safe, on the first row of the area. It is cut
 * or padded to fit.
 */
void display_put(struct area area, struct look look, const char *text);

/* The next key that is waiting, or PRESS_NONE. */
int display_key(void);

/*
 * Sleeps until a key comes, the terminal changes, one of `fds` is ready or the deadline passes.
 * Gives whether it was a key.
 */
bool display_wait(struct pollfd *fds, size_t count, uint64_t deadline);
