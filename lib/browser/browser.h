/*
 * The view in the terminal, of a saved profile or of a live one.
 *
 * A place is all that says what is on the screen: a kind of sheet, the function that it is about,
 * the column that ranks it, the focus, and the cursor. A key makes a new place, and Esc goes back
 * to the one before. Places hold names and no numbers, so they outlast the profile. A sheet answers
 * its place with lib/query, and has the text report's own printers write on a page (page.h).
 */
#pragma once

#include "render/profile.h"

/* All that it points to must outlive the browser. */
struct browser_request {
	/* As on the command line. They say where it starts. */
	const struct profile_style *style;
	struct query_request query;
	struct annotation_request annotate;
	const char *symfs;

	bool live;
	int output; /* a file with what the command has printed, or -1 */

	/*
	 * Gives the profile, or NULL if there is none yet. It has source lines if `with_lines` is
	 * set, and lasts until the next call.
	 */
	struct error *(*fetch)(void *arg, bool with_lines, const struct profile **profile);
	void *arg;
	struct error *(*save)(const struct browser_request *request, const char *path,
			      const struct query *query);
};

struct browser;

/* Takes the terminal, unless the request does not suit the profile. */
struct error *browser_open(const struct browser_request *request, struct browser **result);
/* Gives the terminal back. */
void browser_closep(struct browser **pointer);

/*
 * For a live view. The first says that fetch() has a newer profile, and the second that the target
 * has ended.
 */
void browser_renew(struct browser *browser);
void browser_end(struct browser *browser, const char *words);
bool browser_is_frozen(const struct browser *browser);

/* Answers the keys that are waiting, and draws. Call display_wait() between two of these. */
struct error *browser_step(struct browser *browser, bool *quit);
