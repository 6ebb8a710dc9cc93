/* The text of an @FILE, however an editor saved it. */
#pragma once

#include "base/file.h"

enum {
	LISTFILE_MAX = 4 << 20
};

/* As UTF-8 with \n line ends and no byte order mark. "-" is standard input. The caller frees it. */
struct error *listfile_read(const char *path, char **text);
struct error *listfile_decode(const char *name, const struct bytes *bytes, char **text);
