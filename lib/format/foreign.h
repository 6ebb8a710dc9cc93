/* Formats that profilers write and pmutool does not read. */
#pragma once

#include "base/file.h"

/*
 * For the error of a file that could not be parsed. If the file starts like one of those formats,
 * the hint becomes what to do with such a file at `path`. It returns the error.
 */
struct error *foreign_hint(struct error *error, const struct bytes *bytes, const char *path);
