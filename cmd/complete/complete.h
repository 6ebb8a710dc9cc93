/*
 * `pmutool __complete WORD... CURRENT` serves the scripts in completion/, which pass the unquoted
 * words up to the cursor. With +N before them, the N words after the cursor follow CURRENT.
 * The first line of the answer is one of:
 *
 *	words		candidates for the whole of CURRENT follow, as TEXT or TEXT<tab>DESCRIPTION
 *	pieces		the same, but more may follow in the word, so add no space
 *	files N		complete a path that starts N characters into CURRENT
 *	dirs N		the same for a folder
 *	command N	the wrapped command starts at WORD number N, counting from 0
 */
#pragma once

#include "pmu/pmu.h"

struct answer {
	const char *current;
	size_t piece; /* where in it the part being completed starts */
};

int complete_main(int argc, char **argv);

/* Prints a candidate if the name starts with the piece. The description may be NULL. */
void answer_offer(const struct answer *answer, const char *name, const char *ending,
		  const char *description);

/* Metrics and their groups, with commas between them. */
void complete_metrics(struct answer *answer, const char *model);
void complete_events(struct answer *answer, const char *model);
/* Those of the tasks, as typed after -p or -t, or else of the command. Either may be NULL. */
void complete_functions(struct answer *answer, char **command, const char *tasks);
/* PMUs' names, and with `events` their events' too. */
void complete_names(const struct answer *answer, const char *model, bool events);
