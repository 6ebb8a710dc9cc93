/*
 * Follows the growth of a map, to give each sample the size that the map had when it was taken.
 * Samples with different sizes make different frames, which costs memory. So an address moves on to
 * a new size only when a new line covers it. No names are kept.
 *
 * Samples are read a little after they are taken, so a look may find lines that were written on
 * either side of a sample. The last line is dated by the file's modification time. The others are
 * taken to date from the look before, since new code is run at once, while the code that it
 * replaces has mostly been dead for long.
 */
#pragma once

#include "base/intern.h"
#include "symbol/jit.h"

/* A zeroed one has seen no map. */
struct jit_watch {
	uint64_t inode, size; /* of the file at the latest look */
	uint64_t parsed;      /* up to the end of its last whole line */
	uint64_t settled;     /* up to the end of the entry before `last` */
	struct jit_entry last;
	uint64_t last_ns; /* when that was written, on CLOCK_MONOTONIC */

	struct intern blocks; /* of addresses that have been asked about */
	struct {
		VEC(uint64_t);
	} moments;      /* for each of those */
	uint64_t floor; /* no moment is less */
	bool reused;    /* the latest look found a line for one of those blocks */
};

/* Gives whether the map has changed. If it has not, that takes one system call. */
bool jit_watch_look(struct jit_watch *watch, const struct jit_source *source);

/* The size of the map at that time, which must be after the look before the latest. */
uint64_t jit_watch_size(const struct jit_watch *watch, uint64_t time_ns);
/* That, or an earlier size at which the address had the same entry. */
uint64_t jit_watch_moment(struct jit_watch *watch, uint64_t address, uint64_t time_ns);

/* Frees its memory. It can still be used. */
void jit_watch_forget(struct jit_watch *watch);
