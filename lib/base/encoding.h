/* Text files, as editors and Windows programs save them. */
#pragma once

#include "base/file.h"

#define UTF8_MARK "\xef\xbb\xbf"

/*
 * Turns the bytes into UTF-8 with no byte order mark. Bytes that start with no mark are in the
 * encoding `unmarked`, as iconv names it, or stay as they are if that is NULL.
 */
struct error *encoding_to_utf8(struct bytes *bytes, const char *unmarked);
