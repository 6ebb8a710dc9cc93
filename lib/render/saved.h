/*
 * Saved counts: how they differ between files or, if there is a "before" side, how they changed.
 * Write errors stay in the stream.
 */
#pragma once

#include "result/saved.h"

void saved_print_text(const struct saved *saved, FILE *out);
void saved_print_json(const struct saved *saved, FILE *out);
