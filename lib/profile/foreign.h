/* Formats that profilers write and pmutool does not read. */
#pragma once

#include "base/file.h"

/*
 * If the file is in one, the error names it and says what to do with the file at `path`. `head` is
 * the start of a text file, less white space, or "".
 */
struct error *foreign_refuse(const struct bytes *bytes, const char *head, const char *path);
