/*
 * What a file's .eh_frame says about the layout of its code, which stripping keeps: where each
 * function is, and where exceptions enter it. libdw tells neither.
 */
#pragma once

#include "function/image.h"

struct frame_entry {
	uint64_t start, end;
	uint64_t handlers; /* its table of call sites (LSDA), or 0 */
	uint64_t previous; /* where the code of the entry before it in the file starts */
	bool has_frame;    /* from its first instruction on, which no function has */
};

struct frame_entries {
	VEC(struct frame_entry); /* in the order of their addresses */
};

struct frame_entries frames_read(struct image *image);

/* Adds the addresses at which the unwinder may resume that code. */
void frames_add_pads(struct image *image, const struct frame_entry *entry, struct addresses *pads);
