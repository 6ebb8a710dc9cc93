#pragma once

#include "base/error.h"

/*
 * Saves below `dir` the files of /sys and /proc that describe the PMUs and CPUs, for use as a
 * sysroot. It replaces nothing, and leaves nothing behind if it fails.
 */
struct error *capture_save(const char *dir, size_t *files);
