#include "symbol/jit_watch.h"

#include "base/clock.h"
#include "base/saturate.h"

#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

/* Samples wait while we look, so past these limits every address is taken to have changed. */
enum {
	BLOCK_BITS = 6,
	MOST_READ = 1 << 20,
	MOST_BLOCKS = 1 << 16, /* that the lines of one look cover */
};

struct jit_look {
	struct jit_watch *watch;
	uint64_t blocks_left;
};

static uint64_t first_block(const struct jit_entry *entry)
{
	return entry->start >> BLOCK_BITS;
}

static uint64_t count_blocks(const struct jit_entry *entry)
{
	return entry->size
		       ? ((entry->start + entry->size - 1) >> BLOCK_BITS) + 1 - first_block(entry)
		       : 0;
}

/* Moves the blocks that it covers on to `moment`. Gives whether there were any. */
static bool mark(struct jit_look *look, const struct jit_entry *entry, uint64_t moment)
{
	struct jit_watch *watch = look->watch;
	const uint64_t count = watch->moments.len ? count_blocks(entry) : 0;
	bool found = false;

	if (count > look->blocks_left) {
		watch->floor = MAX(watch->floor, moment);
		return false;
	}
	look->blocks_left -= count;
	for (uint64_t block = first_block(entry); block < first_block(entry) + count; block++) {
		const uint32_t number = intern_find(&watch->blocks, &block, sizeof(block));

		if (number == INTERN_NONE)
			continue;
		watch->moments.at[number] = MAX(watch->moments.at[number], moment);
		found = true;
	}
	return found;
}

static void take_entry(void *arg, const struct jit_entry *entry)
{
	struct jit_look *look = arg;
	struct jit_watch *watch = look->watch;

	mark(look, &watch->last, watch->last.moment);
	watch->reused |= mark(look, entry, 0);
	watch->settled = MAX(watch->settled, watch->last.moment);
	watch->last = (struct jit_entry){entry->start, entry->size, .moment = entry->moment};
}

static uint64_t time_of_change(const struct stat *status)
{
	const uint64_t age_ns = excess(clock_ns(CLOCK_REALTIME), timespec_ns(status->st_mtim));

	return excess(clock_ns(CLOCK_MONOTONIC), age_ns);
}

static void read_news(struct jit_watch *watch, int fd)
{
	const uint64_t from = MAX(watch->parsed, excess(watch->size, MOST_READ));
	scoped(freep) char *text = xcalloc(watch->size - from + 1, 1);
	const long got = TEMP_FAILURE_RETRY(pread(fd, text, watch->size - from, (off_t)from));

	if (from > watch->parsed)
		watch->floor = watch->settled = from;
	watch->parsed = jit_parse((struct bytes){text, got > 0 ? (size_t)got : 0}, from, take_entry,
				  &(struct jit_look){watch, MOST_BLOCKS});
}

bool jit_watch_look(struct jit_watch *watch, const struct jit_source *source)
{
	const uint64_t before = watch->last.moment;
	scoped(closep) int fd = -1;
	struct stat status;

	watch->reused = false;
	if (!jit_stat_map(source, &status) ||
	    (status.st_ino == watch->inode && (uint64_t)status.st_size == watch->size))
		return false;
	/* Java writes its map anew each time that it is asked. */
	if (status.st_ino != watch->inode || (uint64_t)status.st_size < watch->size) {
		jit_watch_forget(watch);
		*watch = (struct jit_watch){.inode = status.st_ino};
	}
	watch->size = (uint64_t)status.st_size;
	/* A refusal is told when the names are read. */
	if (!error_discard(jit_open_map(source, &fd)) && fd >= 0)
		read_news(watch, fd);
	if (watch->last.moment != before)
		watch->last_ns = time_of_change(&status);
	return true;
}

uint64_t jit_watch_size(const struct jit_watch *watch, uint64_t time_ns)
{
	return MAX(watch->settled, time_ns >= watch->last_ns ? watch->last.moment : 0);
}

uint64_t jit_watch_moment(struct jit_watch *watch, uint64_t address, uint64_t time_ns)
{
	const uint64_t block = address >> BLOCK_BITS;

	if (!watch->parsed)
		return 0;

	const uint32_t number = intern_add(&watch->blocks, &block, sizeof(block));

	if (number == watch->moments.len)
		vec_push(&watch->moments, watch->settled);
	if (address - watch->last.start < watch->last.size && time_ns >= watch->last_ns)
		return jit_watch_size(watch, time_ns);
	return MAX(watch->moments.at[number], watch->floor);
}

void jit_watch_forget(struct jit_watch *watch)
{
	intern_free(&watch->blocks);
	vec_free(&watch->moments);
}
