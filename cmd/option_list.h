/* A subcommand's options as one list, for completion and for saying what is wrong with a word. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

#include <argp.h>

/* An alias has the argument and the very `doc` pointer of the option that it stands for. */
struct option_list {
	VEC(struct argp_option);
};

/* Adds those of the parser and of its children. */
void option_list_gather(const struct argp *argp, struct option_list *options);
void option_list_free(struct option_list *options);

/*
 * The first option in the NULL-ended words that argp refuses, or NULL. argp itself does not tell
 * which that was. The error has a hint only where there is a better one than --help.
 */
struct error *option_list_check(const struct option_list *options, const char *command,
				char *const *words);
