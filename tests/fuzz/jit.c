/* The bytes as a JIT's map and as its dump: every entry is sound, and every match covers. */
#include "tests/support/fuzz.h"

#include "symbol/jit_dump.h"
#include "symbol/jit_match.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void add_queries(void *arg, const struct jit_entry *entry)
{
	struct jit_match *match = arg;

	if (!*entry->name || strlen(entry->name) > JIT_MAX_NAME ||
	    entry->start + entry->size <= entry->start)
		abort();
	vec_push(match, {entry->start, .moment = entry->moment});
	vec_push(match, {entry->start + entry->size - 1, .moment = JIT_SOME_TIME});
}

static void check_answers(struct jit_match *match, struct jit_dump *dump)
{
	jit_match_finish(match);
	vec_each(query, match) {
		const struct jit_entry *entry = &query->entry;

		if (!query->in_time || query->address - entry->start >= entry->size ||
		    entry->moment > query->moment)
			abort();
		if (dump && jit_dump_line(dump, entry, query->address - entry->start) &&
		    !dump->file)
			abort();
	}
}

static void parse_map(const uint8_t *data, size_t size, jit_visitor *visit, void *arg)
{
	scoped(freep) char *text = xcalloc(size + 1, 1);

	memcpy(text, data, size);
	if (jit_parse((struct bytes){text, size}, 0, visit, arg) > size)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	scoped(jit_match_free) struct jit_match in_map = {0};
	scoped(jit_match_free) struct jit_match in_dump = {0};
	scoped(closep) int fd = memfd_create("dump", 0);
	scoped(jit_dump_free) struct jit_dump dump = {.fd = fd};

	parse_map(data, size, add_queries, &in_map);
	jit_match_start(&in_map);
	parse_map(data, size, jit_match_take, &in_map);
	check_answers(&in_map, NULL);

	if (write(fd, data, size) != (ssize_t)size)
		abort();
	jit_dump_read(&dump, add_queries, &in_dump);
	jit_match_start(&in_dump);
	jit_dump_read(&dump, jit_match_take, &in_dump);
	check_answers(&in_dump, &dump);
	return 0;
}
