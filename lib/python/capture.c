#include "python/capture.h"

#include <stddef.h>
#include <sys/param.h>

#define WORD sizeof(uint64_t)
#define CODE_TYPE_NAME 0x65646f63 /* "code", and a zero */

enum {
	MOST_THREADS = 16384,
	DESCRIPTOR_SIZE = 2048, /* a pthread_t is larger, so no two can be that near */
	FREE_SEARCH = 8,        /* states that a thread with no frames may search, per sample */
	CHECKED_NAMES = 4,      /* of the innermost frames */
	LAST_WORDS = 2,         /* are kept free, for the end of a run and for a cut */
	OWNED_BY_C = 3,         /* such a frame only marks where a run began */
};

struct capturing {
	struct python_reader *reader;
	const struct python_runtime *runtime;
	const struct python_layout *at;
	struct python_memory *memory;
	const struct python_thread *thread;
	struct word_ring *out;
	uint32_t depth, most_frames;
	const uint64_t *block;
	uint64_t block_address;
	bool failed; /* some read has */
};

/* The bytes from that address to the end of its word, or 0. */
static uint64_t load(struct capturing *capture, uint64_t address)
{
	const uint64_t start = address - address % PYTHON_BLOCK;

	if (!capture->block || capture->block_address != start) {
		capture->block = start ? capture->memory->block(capture->memory, start) : NULL;
		capture->block_address = start;
	}
	capture->failed |= !capture->block;
	return capture->block ? capture->block[address % PYTHON_BLOCK / WORD] >> address % WORD * 8
			      : 0;
}

static uint64_t mix(uint64_t hash, uint64_t value)
{
	hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ hash >> 32;
}

/* The innermost frame of a thread state, or 0 if it has none or is another thread's. */
static uint64_t first_frame(struct capturing *capture, uint64_t state)
{
	const struct python_thread *thread = capture->thread;
	const struct python_layout *at = capture->at;
	const uint16_t minor = capture->runtime->minor;

	if (thread->descriptor
		    ? thread->descriptor - load(capture, state + at->pthread) >= DESCRIPTOR_SIZE
		    : !at->tid || load(capture, state + at->tid) != thread->tid)
		return 0;

	const uint64_t frame = load(capture, state + at->frame);

	/* In 3.11 and 3.12 that points at a _PyCFrame on the C stack, which has the frame. */
	return minor == 11   ? load(capture, frame + WORD)
	       : minor == 12 ? load(capture, frame)
			     : frame;
}

static bool is_code(struct capturing *capture, uint64_t object)
{
	const uint64_t header = capture->at->header;
	const uint64_t type = load(capture, object + header - WORD);
	const uint64_t known = mix(capture->thread->process, type);

	if (known == capture->reader->code_type)
		return true;

	/* The name need not be aligned. */
	const uint64_t name = load(capture, type + header + WORD);

	for (uint64_t i = 0; i < sizeof("code"); i++) {
		if ((uint8_t)load(capture, name + i) !=
		    (uint8_t)((uint64_t)CODE_TYPE_NAME >> 8 * i))
			return false;
	}
	capture->reader->code_type = known;
	return true;
}

struct word_span {
	uint64_t address, words;
};

/* Names are compact strings, whose characters follow a header that is shorter for ASCII. */
static struct word_span find_text(struct capturing *capture, uint64_t string,
				  struct python_text *text)
{
	const uint64_t header = capture->at->header;
	const bool newer = capture->runtime->minor >= 12;
	const bool free_threaded = header > 2 * WORD && capture->runtime->minor >= 14;
	const uint64_t state = load(capture, string + header + 2 * WORD) >> (free_threaded ? 8 : 2);
	const uint64_t length = load(capture, string + header);
	const uint16_t width = state & 7;
	const bool compact = state & 8, ascii = state & 16;

	*text = (struct python_text){0, 1};
	if (compact && (width == 1 || width == 2 || width == 4))
		*text = (struct python_text){(uint16_t)MIN(length, PYTHON_MOST_TEXT), width};
	return (struct word_span){string + header +
					  WORD * (newer ? (ascii ? 3 : 5) : (ascii ? 4 : 7)),
				  howmany((uint64_t)text->length * text->width, WORD)};
}

static uint64_t pack_text(struct python_text text)
{
	return text.length | (uint64_t)text.width << 16;
}

static bool describe(struct capturing *capture, uint64_t code)
{
	const struct python_layout *at = capture->at;
	const uint64_t table = load(capture, code + at->lines);
	const uint64_t whole = load(capture, table + at->header);
	const uint64_t table_size = MIN(whole, PYTHON_MOST_TABLE);
	struct python_text name, file;
	const struct word_span spans[] = {
		find_text(capture, load(capture, code + at->name), &name),
		find_text(capture, load(capture, code + at->file), &file),
		{table + at->header + 2 * WORD, howmany(table_size, WORD)}};

	if (word_ring_room(capture->out) < sizeof(struct python_code) / WORD + spans[0].words +
						   spans[1].words + spans[2].words + LAST_WORDS)
		return false;
	word_ring_put(capture->out, (uint32_t)load(capture, code + at->first_line) |
					    table_size << 32 |
					    (uint64_t)capture->runtime->minor << 48);
	word_ring_put(capture->out, pack_text(name) | pack_text(file) << 32);
	for (size_t i = 0; i < sizeof(spans) / sizeof(*spans); i++) {
		for (uint64_t word = 0; word < spans[i].words; word++)
			word_ring_put(capture->out, load(capture, spans[i].address + word * WORD));
	}
	return !capture->failed;
}

/*
 * In the free-threaded build of 3.14, each thread but the first runs its own copy of the bytecode.
 * A frame has the number of its copy, and the code has their addresses, after a count.
 */
static uint64_t start_of_bytecode(struct capturing *capture, uint64_t frame, uint64_t code)
{
	const struct python_layout *at = capture->at;
	const uint32_t copy = at->copies ? (uint32_t)load(capture, frame + at->copy) : 0;

	return copy ? load(capture, load(capture, code + at->copies) + WORD + copy * WORD)
		    : code + at->start;
}

static uint32_t offset_in_code(struct capturing *capture, uint64_t frame, uint64_t code)
{
	const uint64_t place = load(capture, frame + capture->at->instruction);
	const uint16_t minor = capture->runtime->minor;
	const int64_t offset = minor >= 11
				       ? (int64_t)(place - start_of_bytecode(capture, frame, code))
				       : (int64_t)(int32_t)place * (minor == 10 ? 2 : 1);

	/* A frame that has yet to start points just before its code. */
	return offset >= -2 && offset < UINT32_MAX ? (uint32_t)MAX(offset, 0) : UINT32_MAX;
}

/*
 * A code object may be freed and another take its address, so its identity also covers its name,
 * file and lines, by their addresses. Code that a loop generates can repeat even those, and then
 * only the hash of the name tells it apart. That lies elsewhere in memory, so it is read only for
 * the innermost frames.
 */
static bool add_frame(struct capturing *capture, uint64_t frame)
{
	const struct python_layout *at = capture->at;
	const uint32_t of_name = UINT16_MAX;
	/* From 3.14, the lowest bit of a reference says whether it is counted. */
	const uint64_t code = load(capture, frame + at->code) & ~UINT64_C(1);
	const uint64_t offset = offset_in_code(capture, frame, code);

	if (!is_code(capture, code))
		return false;

	const uint64_t name = load(capture, code + at->name), file = load(capture, code + at->file);
	const uint64_t place = mix(capture->thread->process, code), slot = place % PYTHON_SLOTS;
	const uint64_t size = load(capture, code + at->header);
	const uint64_t lines = mix(load(capture, code + at->lines),
				   (uint32_t)load(capture, code + at->first_line));
	uint64_t identity = mix(mix(mix(mix(place, name), file), size), lines) & ~(uint64_t)of_name;
	uint64_t *described = &capture->reader->described[slot];
	const bool seems_known = (*described & ~(uint64_t)of_name) == identity;

	/* From 3.13 the interpreter adds a frame of its own, to check what __init__ returned. */
	if (name == file && !(uint32_t)load(capture, code + at->first_line))
		return !capture->failed;
	identity |= of_name & (seems_known && capture->depth >= CHECKED_NAMES
				       ? *described
				       : load(capture, name + at->header + WORD));
	word_ring_put(capture->out, offset | slot << PYTHON_SLOT_SHIFT |
					    (*described == identity ? 0 : PYTHON_DESCRIBED));
	if (capture->failed || (*described != identity && !describe(capture, code)))
		return false;
	*described = identity;
	return true;
}

/* False if it had to cut the stack off. */
static bool add_frames(struct capturing *capture, uint64_t frame)
{
	const uint16_t minor = capture->runtime->minor;
	struct word_ring *out = capture->out;

	for (capture->failed = false; frame; capture->depth++) {
		const uint64_t start = out->next;
		/* Before 3.11 each frame is a run. In 3.11 this byte marks the first of one. */
		const uint8_t owner =
			minor < 11 ? 1 : (uint8_t)load(capture, frame + capture->at->owner);
		const bool only_marks = minor >= 12 && owner >= OWNED_BY_C;
		const uint64_t previous = load(capture, frame + capture->at->previous);

		if (capture->failed || capture->depth == capture->most_frames ||
		    word_ring_room(out) <= LAST_WORDS ||
		    (!only_marks && !add_frame(capture, frame))) {
			out->next = start;
			word_ring_put(out, PYTHON_CUT);
			return false;
		}
		if (minor >= 12 ? only_marks : owner)
			word_ring_put(out, PYTHON_END_OF_RUN);
		frame = previous;
	}
	return true;
}

/*
 * A thread that runs a subinterpreter has a state there, and one in the interpreter that called it.
 * The newer interpreter comes first in the list. Gives how many states it looked at.
 */
static uint32_t search(struct capturing *capture, uint64_t interpreter)
{
	const struct python_layout *at = capture->at;
	uint32_t looked = 0;

	for (; interpreter && looked++ < MOST_THREADS;
	     interpreter = load(capture, interpreter + at->next_interpreter)) {
		uint64_t state = load(capture, interpreter + at->threads), frame = 0;

		while (state && looked++ < MOST_THREADS && !(frame = first_frame(capture, state)))
			state = load(capture, state + at->next_thread);
		if (frame)
			capture->thread->seen->state = state;
		if (!add_frames(capture, frame))
			break;
	}
	return looked;
}

void python_capture(struct python_reader *reader, const struct python_runtime *runtime,
		    struct python_memory *memory, const struct python_thread *thread,
		    uint32_t most_frames, struct word_ring *out)
{
	struct capturing capture = {
		reader, runtime, &runtime->at, memory, thread, out, .most_frames = most_frames};
	const uint64_t key = mix(mix(thread->process, thread->descriptor), thread->tid);
	struct python_seen *seen = thread->seen;

	if (seen->thread != key)
		*seen = (struct python_seen){.thread = key};
	if (!word_ring_room(out))
		return;

	/* A thread that C code started gets a new state for each call into Python. */
	const uint64_t newest = load(&capture, runtime->address + runtime->at.interpreters);
	const bool is_alone = !load(&capture, newest + runtime->at.next_interpreter);
	const uint64_t frame = is_alone && seen->state ? first_frame(&capture, seen->state) : 0;

	if (frame) {
		add_frames(&capture, frame);
	} else if (seen->skips) {
		seen->skips--;
	} else {
		const uint32_t looked = search(&capture, newest);

		seen->skips = capture.depth ? 0 : looked / FREE_SEARCH;
	}
}
