#include "browser/display.h"

#include "base/clock.h"
#include "base/library.h"
#include "base/saturate.h"
#include "base/text.h"
#include "render/page.h"

#define NCURSES_NOMACROS 1
#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <termios.h>
#include <unistd.h>

/* From <term.h>, whose macros take such names as `lines` and `columns`. */
struct term;
int setupterm(const char *name, int fd, int *status);
struct term *set_curterm(struct term *terminal);
int del_curterm(struct term *terminal);

static struct library ncurses = {.file = "libncursesw.so.6",
				 .package = "ncurses 6, which Debian calls libncursesw6"};

#define NCURSES(name) ON_DEMAND(ncurses, name)

enum {
	/* How long Esc may be from the rest of an arrow's sequence, which comes in one packet. */
	ESCAPE_MS = 5,
};

static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGSYS};
static const int wakers[] = {SIGWINCH, SIGTSTP, SIGCONT};

static struct {
	WINDOW *window;
	FILE *keys;
	bool coloured;
	bool hung_up;
	int held; /* a key that followed Esc, or 0 */
	volatile sig_atomic_t suspended, continued;
	struct sigaction stop_action;

	/* All that rescue() needs, since ncurses is not safe in a signal handler. */
	struct termios modes;
	char *farewell;
	struct sigaction actions[ARRAY_LEN(faults)];
	struct undo undo;
} display;

static const char *capability(const char *name)
{
	return NCURSES(tigetstr)((char *)name) ?: "";
}

struct error *display_check(void)
{
	TRY(library_load(&ncurses));

	const bool fits =
		NCURSES(setupterm)(NULL, STDOUT_FILENO, &(int){0}) == OK && *capability("cup");

	NCURSES(del_curterm)(NCURSES(set_curterm)(NULL));
	if (fits)
		return NULL;
	return error_hint(error_new(ERROR_UNSUPPORTED,
				    "the terminal '%.80s' is unknown, or cannot move its cursor",
				    getenv("TERM") ?: ""),
			  "set TERM to one that is like yours, such as xterm");
}

static void rescue(void *arg __attribute__((unused)))
{
	tcsetattr(STDOUT_FILENO, TCSANOW, &display.modes);
	(void)!write(STDOUT_FILENO, display.farewell, strlen(display.farewell));
}

static void release_faults(void)
{
	for (size_t i = 0; i < ARRAY_LEN(faults); i++)
		sigaction(faults[i], &display.actions[i], NULL);
}

static void on_fault(int number)
{
	rescue(NULL);
	release_faults();
	raise(number);
}

static void on_job_control(int number)
{
	*(number == SIGTSTP ? &display.suspended : &display.continued) = true;
}

/* These signals are blocked outside display_wait(), so that none comes just before it sleeps. */
static void hold_wakers(int how)
{
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_LEN(wakers); i++)
		sigaddset(&set, wakers[i]);
	sigprocmask(how, &set, NULL);
}

/* ncurses has a handler too, but it ignores a Ctrl-Z that comes while it draws. */
static void catch_job_control(void)
{
	const struct sigaction action = {.sa_handler = on_job_control};

	hold_wakers(SIG_BLOCK);
	sigaction(SIGCONT, &action, NULL);
	sigaction(SIGTSTP, NULL, &display.stop_action);
	if (display.stop_action.sa_handler != SIG_IGN)
		sigaction(SIGTSTP, &action, NULL);
}

static void release_job_control(void)
{
	sigaction(SIGTSTP, &display.stop_action, NULL);
	hold_wakers(SIG_UNBLOCK);
}

static void guard(void)
{
	sigset_t caught;

	display.farewell = xasprintf("%s%s%s%s", capability("sgr0"), capability("cnorm"),
				     capability("rmkx"), capability("rmcup"));
	display.undo = (struct undo){.run = rescue};
	undo_push(&display.undo);
	sigemptyset(&caught);
	for (size_t i = 0; i < ARRAY_LEN(faults); i++) {
		sigaction(faults[i], &(struct sigaction){.sa_handler = on_fault},
			  &display.actions[i]);
		sigaddset(&caught, faults[i]);
	}
	sigprocmask(SIG_UNBLOCK, &caught, NULL);
}

/* A style's pair has its own number, and a tint's follows those. */
static void choose_colours(void)
{
	static const short inks[STYLES] = {[STYLE_RED] = COLOR_RED,
					   [STYLE_GREEN] = COLOR_GREEN,
					   [STYLE_YELLOW] = COLOR_YELLOW};
	/* Of 8 colours, and of 256. */
	static const short tints[TINTS][2] = {
		[TINT_WARM] = {COLOR_YELLOW, 222},  [TINT_WARMER] = {COLOR_YELLOW, 215},
		[TINT_KERNEL] = {COLOR_GREEN, 151}, [TINT_NEUTRAL] = {COLOR_WHITE, 250},
		[TINT_MORE] = {COLOR_RED, 210},     [TINT_LESS] = {COLOR_CYAN, 153},
		[TINT_FOUND] = {COLOR_MAGENTA, 213}};
	const int count = NCURSES(tigetnum)((char[]){"colors"});

	display.coloured = !terminal_refuses_colour() && count >= 8 &&
			   NCURSES(start_color)() == OK && NCURSES(use_default_colors)() == OK;
	for (short i = STYLE_RED; display.coloured && i < STYLES; i++)
		NCURSES(init_pair)(i, inks[i], -1);
	for (int i = TINT_WARM; display.coloured && i < TINTS; i++)
		NCURSES(init_pair)((short)(STYLES + i), COLOR_BLACK, tints[i][count == 256]);
}

/*
 * Standard input may be the profile, or the command's. The terminal is opened anew so that a read
 * never blocks, even if another process takes the key that was waiting.
 */
static int open_keys(void)
{
	const int flags = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
	const int fd = isatty(STDIN_FILENO) ? open("/proc/self/fd/0", flags) : -1;

	return fd < 0 ? open("/dev/tty", flags) : fd;
}

struct error *display_open(void)
{
	const int fd = open_keys();

	if (fd < 0 || tcgetattr(STDOUT_FILENO, &display.modes))
		return error_hint(error_errno(errno, "cannot read keys from the terminal"),
				  "give --stdio");
	display.keys = mem_check(fdopen(fd, "r"));
	/* ncurses would take these for the size, whatever became of the window. */
	unsetenv("LINES");
	unsetenv("COLUMNS");
	catch_job_control();
	mem_check(NCURSES(newterm)(NULL, stdout, display.keys));
	guard();
	display.window = mem_check(NCURSES(newwin)(0, 0, 0, 0));
	NCURSES(cbreak)();
	NCURSES(noecho)();
	NCURSES(nonl)();
	NCURSES(curs_set)(0);
	NCURSES(typeahead)(-1);
	NCURSES(keypad)(display.window, true);
	NCURSES(wtimeout)(display.window, 0);
	if (!getenv("ESCDELAY"))
		NCURSES(set_escdelay)(ESCAPE_MS);
	choose_colours();
	return NULL;
}

void display_close(void)
{
	if (!take(display.window))
		return;
	NCURSES(endwin)();
	release_job_control();
	release_faults();
	undo_drop(&display.undo);
	free(take(display.farewell));
	fclosep(&display.keys);
}

void display_clear(void)
{
	NCURSES(werase)(display.window);
}

struct area display_area(void)
{
	return (struct area){.height = (size_t)NCURSES(getmaxy)(display.window),
			     .width = (size_t)NCURSES(getmaxx)(display.window)};
}

void display_show(void)
{
	NCURSES(wrefresh)(display.window);
}

void display_repaint(void)
{
	NCURSES(clearok)(display.window, true);
}

static void set_look(struct look look)
{
	const bool plain = look.reversed || !display.coloured;
	const bool bold = look.style == STYLE_BOLD || (plain && look.tint == TINT_FOUND);
	const int pair = plain                     ? 0
			 : look.tint               ? STYLES + (int)look.tint
			 : look.style >= STYLE_RED ? (int)look.style
						   : 0;

	NCURSES(wattr_set)
	(display.window,
	 (bold ? A_BOLD : 0) | (look.reversed ? A_REVERSE : 0) |
		 (look.style == STYLE_DIM && !look.reversed ? A_DIM : 0) |
		 (look.underlined ? A_UNDERLINE : 0),
	 (short)pair, NULL);
}

void display_put(struct area area, struct look look, const char *text)
{
	enum style style = STYLE_PLAIN;
	size_t room = area.width;

	if (!area.height || NCURSES(wmove)(display.window, (int)area.top, (int)area.left) != OK)
		return;
	for (bool whole = true; *text && room && whole;) {
		scoped(freep) char *piece = page_next_piece(&text, &style);
		size_t width = room;
		const size_t len = text_fit(piece, &width);

		set_look((struct look){style ?: look.style, look.tint, look.reversed,
				       look.underlined});
		NCURSES(waddnstr)(display.window, piece, (int)len);
		room -= width;
		whole = !piece[len];
	}
	set_look(look);
	while ((look.reversed || look.underlined || look.tint) && room--)
		NCURSES(waddnstr)(display.window, " ", 1);
}

static int read_key(void)
{
	static const int known[][2] = {
		{KEY_UP, PRESS_UP},       {KEY_DOWN, PRESS_DOWN},      {KEY_LEFT, PRESS_LEFT},
		{KEY_RIGHT, PRESS_RIGHT}, {KEY_PPAGE, PRESS_PAGE_UP},  {KEY_NPAGE, PRESS_PAGE_DOWN},
		{KEY_HOME, PRESS_HOME},   {KEY_END, PRESS_END},        {KEY_BTAB, PRESS_BACK_TAB},
		{KEY_ENTER, PRESS_ENTER}, {KEY_BACKSPACE, PRESS_ERASE}};
	wint_t key = 0;
	const int kind = NCURSES(wget_wch)(display.window, &key);

	if (kind == ERR)
		return PRESS_NONE;
	if (kind != KEY_CODE_YES)
		return key == '\n'                  ? PRESS_ENTER
		       : key == '\b' || key == 0x7f ? PRESS_ERASE
						    : (int)key;
	for (size_t i = 0; i < ARRAY_LEN(known); i++)
		if (known[i][0] == (int)key)
			return known[i][1];
	return PRESS_OTHER;
}

int display_key(void)
{
	if (display.hung_up)
		return PRESS_HANGUP;
	if (display.suspended) {
		NCURSES(endwin)();
		release_job_control();
		raise(SIGTSTP);
		catch_job_control();
		display.suspended = display.continued = false;
		return PRESS_OTHER;
	}
	/* After SIGSTOP, which no handler sees, the shell has had the terminal. */
	if (display.continued) {
		display.continued = false;
		NCURSES(endwin)();
		return PRESS_OTHER;
	}

	const int key = display.held ?: read_key();
	int next = key == PRESS_ESCAPE ? read_key() : PRESS_NONE;

	display.held = next == PRESS_NONE || next == '[' ? 0 : next;
	if (next != '[')
		return key;
	/* The digits of a sequence that the terminal's description lacks are no keys. */
	do
		next = read_key();
	while (next >= ' ' && next < '@');
	return PRESS_OTHER;
}

bool display_wait(struct pollfd *fds, size_t count, uint64_t deadline)
{
	const struct timespec timeout = clock_timespec(excess(deadline, clock_ns(CLOCK_MONOTONIC)));
	scoped(freep) struct pollfd *all = xcalloc(count + 1, sizeof(*all));
	sigset_t mask;

	sigprocmask(SIG_BLOCK, NULL, &mask);
	for (size_t i = 0; i < ARRAY_LEN(wakers); i++)
		sigdelset(&mask, wakers[i]);
	memcpy(all, fds, count * sizeof(*fds));
	all[count] = (struct pollfd){display.keys ? fileno(display.keys) : -1, .events = POLLIN};
	ppoll(all, count + 1, deadline == UINT64_MAX ? NULL : &timeout, &mask);
	memcpy(fds, all, count * sizeof(*fds));
	display.hung_up |= (all[count].revents & (POLLHUP | POLLERR)) != 0;
	return all[count].revents;
}
