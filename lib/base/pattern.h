/*
 * Regular expressions from users and tables. regcomp() copies whatever is repeated and needs memory
 * for each pair of the copies, so twenty characters can take gigabytes. These limits prevent that.
 */
#pragma once

#include "base/error.h"

#include <regex.h>

/* Each applies with the repeats written out, so that a{3} is aaa and a+ is aa*. */
enum {
	PATTERN_MAX_SIZE = 4096,        /* bytes */
	PATTERN_MAX_CHOICES = 512,      /* each |, ? and * is one */
	PATTERN_MAX_EMPTY_CHOICES = 16, /* if it repeats what can be empty, as (a*)* does */
	PATTERN_MAX_ANCHORS = 8,        /* such as ^, that one match can pass; \b is two */
};

/* Takes a POSIX extended one, and regcomp()'s other flags. On success, free it with regfree(). */
struct error *pattern_compile(regex_t *regex, const char *text, int flags);
