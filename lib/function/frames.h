/*
 * What a file's .eh_frame says about the layout of its code, which stripping keeps: where each
 * function is, and where exceptions enter it. libdw tells neither.
 */
#pragma once

#include "function/image.h"

struct frame_span {
	uint64_t start, end;
	uint64_t handlers; /* its table of call sites (LSDA), or 0 */
	uint64_t previous; /* where the code of the entry before it in the file starts */
	bool has_frame;    /* from its first instruction on, which no function has */
};

struct frame_spans {
	VEC(struct frame_span); /* in the order of their addresses */
};

struct frame_spans frames_read(struct code_image *image);

/* Adds the addresses at which the unwinder may resume that code. */
void frames_add_pads(struct code_image *image, const struct frame_span *entry,
		     struct addresses *pads);
