#include "symbol/jit_dump.h"

#include "base/intern.h"
#include "base/number.h"
#include "base/saturate.h"
#include "base/text.h"

#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

enum {
	DUMP_MAGIC = 0x4a695444,
	DUMP_COUNTER_TIMES = 1,
	MOST_RECORDS = 1 << 22,
	MOST_MOVABLE = 1 << 20,
	LARGEST_LINES = 4 << 20,
	MOST_PADDING = 7,
	/*
	 * perf wraps each function in an ELF file, after a header of this size, and forgets the
	 * header when it places the lines. So V8 and LLVM add this to the address of every line.
	 * Other runtimes do not.
	 */
	PERF_BIAS = 0x40,
};

enum dump_record_kind {
	DUMP_LOAD,
	DUMP_MOVE,
	DUMP_LINES,
};

struct dump_header {
	uint32_t magic, version, size, machine, unused, pid;
	uint64_t time, flags;
};

/* The name of a source file follows each. */
struct dump_line {
	uint64_t address;
	uint32_t line, column;
};

struct dump_record {
	uint32_t kind, size;
	uint64_t time;
	union {
		struct {
			uint32_t pid, tid;
			uint64_t unused, address, size, index; /* then the name, and the code */
		} load;
		struct {
			uint32_t pid, tid;
			uint64_t unused, old_address, address, size, index;
		} move;
		struct {
			uint64_t address, count;
			struct dump_line first;
		} lines;
	};
};

#define END_OF(member) \
	(offsetof(struct dump_record, member) + sizeof(((struct dump_record *)0)->member))

/* Where in the file a function's records are. */
struct dump_function {
	uint64_t name, name_room, lines;
};

struct dump_reader {
	struct jit_dump *dump;
	jit_visitor *visit;
	void *arg;
	struct intern indexes; /* by which a move names a function */
	struct {
		VEC(struct dump_function);
	} functions;
	uint64_t lines, lines_address; /* of those that wait for their function */
};

/* Gives how much it got. */
static size_t read_at(const struct jit_dump *dump, void *bytes, size_t size, uint64_t offset)
{
	const long got = TEMP_FAILURE_RETRY(pread(dump->fd, bytes, size, (off_t)offset));

	return got > 0 ? (size_t)got : 0;
}

bool jit_dump_is_named(const char *path, uint32_t *pid)
{
	const char *rest = text_after(basename(path), "jit-");
	uint64_t number = 0;

	if (!rest || !number_scan(&rest, 10, &number) || !text_ends_with(rest, ".dump"))
		return false;
	*pid = (uint32_t)number;
	return true;
}

/* Gives where the records start, or 0. */
static uint64_t read_header(struct jit_dump *dump)
{
	struct dump_header header;

	if (read_at(dump, &header, sizeof(header), 0) < sizeof(header) ||
	    header.magic != DUMP_MAGIC || header.size < sizeof(header))
		return 0;
	dump->counter_times = header.flags & DUMP_COUNTER_TIMES;
	return header.size;
}

bool jit_dump_start(struct jit_dump *dump)
{
	return read_header(dump);
}

static void visit_function(const struct dump_reader *reader, const struct dump_function *function,
			   struct jit_entry entry)
{
	char name[JIT_MAX_NAME + 1];
	const size_t got =
		read_at(reader->dump, name, MIN(function->name_room, JIT_MAX_NAME), function->name);

	name[got] = '\0';
	entry.name = name;
	entry.lines = function->lines;
	/* The file of a program that died may end inside a name. */
	if (*name && (strlen(name) < got || got == JIT_MAX_NAME) &&
	    entry.start + entry.size > entry.start)
		reader->visit(reader->arg, &entry);
}

static void take_load(struct dump_reader *reader, const struct dump_record *record, uint64_t offset)
{
	const struct dump_function function = {
		offset + END_OF(load), record->size - END_OF(load),
		reader->lines_address == record->load.address ? reader->lines : 0};

	if (function.lines)
		reader->lines = 0;
	if (reader->functions.len < MOST_MOVABLE) {
		const uint32_t number =
			intern_add(&reader->indexes, &record->load.index, sizeof(uint64_t));

		if (number == reader->functions.len)
			vec_push(&reader->functions, function);
		reader->functions.at[number] = function;
	}
	visit_function(reader, &function,
		       (struct jit_entry){record->load.address, record->load.size,
					  .moment = record->time});
}

static void take_move(const struct dump_reader *reader, const struct dump_record *record)
{
	const uint32_t number =
		intern_find(&reader->indexes, &record->move.index, sizeof(uint64_t));

	if (number < reader->functions.len)
		visit_function(reader, &reader->functions.at[number],
			       (struct jit_entry){record->move.address, record->move.size,
						  .moment = record->time});
}

/* A line that is nearer to its function's start than PERF_BIAS shows that the writer adds none. */
static void take_lines(struct dump_reader *reader, const struct dump_record *record,
		       uint64_t offset)
{
	reader->lines = offset;
	reader->lines_address = record->lines.address;
	if (record->lines.first.address - record->lines.address < PERF_BIAS)
		reader->dump->bias = 0;
}

void jit_dump_read(struct jit_dump *dump, jit_visitor *visit, void *arg)
{
	struct dump_reader reader = {dump, visit, .arg = arg};
	uint64_t offset = read_header(dump);

	dump->bias = PERF_BIAS;
	for (size_t count = 0; offset && count < MOST_RECORDS; count++) {
		struct dump_record record = {0};
		const size_t got = read_at(dump, &record, sizeof(record), offset);
		const size_t size = MIN(got, record.size);

		if (size < END_OF(time))
			break;
		if (record.kind == DUMP_LOAD && size >= END_OF(load))
			take_load(&reader, &record, offset);
		else if (record.kind == DUMP_MOVE && size >= END_OF(move))
			take_move(&reader, &record);
		else if (record.kind == DUMP_LINES && size >= END_OF(lines) && record.lines.count)
			take_lines(&reader, &record, offset);
		offset += record.size;
	}
	intern_free(&reader.indexes);
	vec_free(&reader.functions);
}

/*
 * A function has one file, that of its first line. Code from another counts for the line before.
 * False if the entries do not fit the record or the code: node 20 may write garbage for a name.
 */
static bool parse_lines(struct jit_dump *dump, const struct dump_record *record, uint64_t code_size,
			const char *at, const char *end)
{
	struct dump_line line;
	bool own = false;

	for (uint64_t left = record->lines.count; left; left--) {
		if (end - at <= (ptrdiff_t)sizeof(line))
			return false;

		const char *file = at + sizeof(line);
		const char *file_end = memchr(file, 0, (size_t)(end - file));

		if (!file_end || file_end - file > JIT_MAX_NAME)
			return false;
		memcpy(&line, at, sizeof(line));
		at = file_end + 1;
		/* The name "\xff" stands for the file of the line before. */
		if (!text_equal(file, "\xff")) {
			dump->file = dump->file ?: xstrdup(file);
			own = text_equal(file, dump->file);
		}

		const uint64_t distance = excess(line.address - record->lines.address, dump->bias);

		if (distance > code_size)
			return false;
		if (own && line.line <= INT32_MAX &&
		    (!dump->lines.len || distance >= dump->lines.at[dump->lines.len - 1].distance))
			vec_push(&dump->lines, {distance, line.line});
	}
	return end - at <= MOST_PADDING;
}

static void read_lines(struct jit_dump *dump, uint64_t offset, uint64_t code_size)
{
	struct dump_record record = {0};

	jit_dump_free(dump);
	dump->lines_of = offset;
	if (!offset || read_at(dump, &record, sizeof(record), offset) < END_OF(lines))
		return;

	const size_t size = MIN(excess(record.size, END_OF(lines.count)), LARGEST_LINES);
	scoped(freep) char *bytes = xreallocarray(NULL, size + 1, 1);

	if (!parse_lines(dump, &record, code_size, bytes,
			 bytes + read_at(dump, bytes, size, offset + END_OF(lines.count)))) {
		free(take(dump->file));
		vec_free(&dump->lines);
	}
}

uint32_t jit_dump_line(struct jit_dump *dump, const struct jit_entry *entry, uint64_t distance)
{
	if (entry->lines != dump->lines_of)
		read_lines(dump, entry->lines, entry->size);

	const size_t count = count_up_to(dump->lines.at, dump->lines.len, distance, distance);

	/* The prologue goes with the first line. */
	return dump->lines.len ? dump->lines.at[count ? count - 1 : 0].line : 0;
}

void jit_dump_free(struct jit_dump *dump)
{
	free(take(dump->file));
	vec_free(&dump->lines);
	dump->lines_of = 0;
}
