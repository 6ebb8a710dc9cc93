#include "python/decode.h"

#include "python/lines.h"

#include <stddef.h>
#include <string.h>
#include <sys/param.h>

enum {
	MOST_BYTES = 32 << 20 /* a program may generate code without end */
};

struct known_function {
	uint32_t first_line;
	char texts[2 * (4 * PYTHON_MOST_TEXT + 1)];
};

/* The key of one of `codes`. */
struct known_code {
	uint32_t function, minor;
	uint8_t table[];
};

void python_names_free(struct python_names *names)
{
	intern_free(&names->functions);
	intern_free(&names->codes);
}

struct python_function python_function_at(const struct python_names *names, uint32_t function)
{
	const char *key = names->functions.keys.at[function].bytes;
	const char *name = key + offsetof(struct known_function, texts);

	return (struct python_function){name, name + strlen(name) + 1, *(const uint32_t *)key};
}

static size_t words_of(struct python_text text)
{
	return howmany((size_t)text.length * text.width, sizeof(uint64_t));
}

/*
 * Writes it as UTF-8 with a zero, and gives the end. This is not iconv's job: Python keeps each
 * byte of a path that it could not decode as a lone surrogate, and we need those bytes back.
 */
static char *put_text(char *out, const uint64_t *words, struct python_text text)
{
	for (size_t i = 0; i < text.length; i++) {
		uint32_t point = 0;

		memcpy(&point, (const char *)words + i * text.width, text.width);
		if (point < 0x80 || (point >= 0xdc80 && point <= 0xdcff)) {
			*out++ = (char)(point ?: '?');
			continue;
		}

		unsigned int more = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;

		*out++ = (char)(0xff80U >> more | (point >> 6 * more & 0x3fU >> more));
		while (more--)
			*out++ = (char)(0x80 | (point >> 6 * more & 0x3f));
	}
	*out++ = '\0';
	return out;
}

static uint32_t add_known(struct python_names *names, const struct known_function *function,
			  const char *end, const struct python_code *code, const void *table,
			  bool may_add)
{
	const size_t function_size = (size_t)(end - (const char *)function);
	const size_t size = sizeof(struct known_code) + code->table_size;
	scoped(freep) struct known_code *key = xcalloc(size, 1);

	key->function = may_add ? intern_add(&names->functions, function, function_size)
				: intern_find(&names->functions, function, function_size);
	key->minor = code->minor;
	memcpy(key->table, table, code->table_size);
	return may_add ? intern_add(&names->codes, key, size)
		       : intern_find(&names->codes, key, size);
}

static uint32_t add_code(struct python_names *names, const struct python_code *code,
			 const uint64_t *words)
{
	static const struct known_function later = {0, "[later functions]"};
	const uint64_t *file = words + words_of(code->name);
	const bool has_room =
		intern_bytes(&names->functions) + intern_bytes(&names->codes) < MOST_BYTES;
	struct known_function function;

	function.first_line = MIN(code->first_line, INT32_MAX);

	const char *end = put_text(put_text(function.texts, words, code->name), file, code->file);
	const uint32_t number =
		add_known(names, &function, end, code, file + words_of(code->file), has_room);

	return number != INTERN_NONE ? number
				     : add_known(names, &later, strchr(later.texts, 0) + 2,
						 &(struct python_code){0}, "", true);
}

static bool is_text(struct python_text text)
{
	return text.length <= PYTHON_MOST_TEXT &&
	       (text.width == 1 || text.width == 2 || text.width == 4);
}

/* Gives how many words the description took, or 0 if it makes no sense. */
static size_t fill_slot(struct python_slot *slot, struct python_names *names, const uint64_t *words,
			size_t count)
{
	struct python_code code;
	const size_t start = sizeof(code) / sizeof(*words);

	if (count < start)
		return 0;
	memcpy(&code, words, sizeof(code));

	const size_t size = start + words_of(code.name) + words_of(code.file) +
			    howmany((size_t)code.table_size, sizeof(*words));

	if (size > count || !is_text(code.name) || !is_text(code.file))
		return 0;
	*slot = (struct python_slot){add_code(names, &code, words + start) + 1, UINT32_MAX, 0};
	return size;
}

static struct python_frame frame_in(struct python_slot *slot, const struct python_names *names,
				    uint32_t offset)
{
	const struct intern_key *key = &names->codes.keys.at[slot->code - 1];
	const struct known_code *code = key->bytes;

	if (slot->offset != offset) {
		const struct python_lines lines = {
			code->table, key->size - sizeof(*code),
			python_function_at(names, code->function).first_line,
			(uint16_t)code->minor};

		slot->line = offset == UINT32_MAX ? 0 : python_line(&lines, offset);
	}
	slot->offset = offset;
	return (struct python_frame){code->function, slot->line};
}

bool python_decode(struct python_decoder *decoder, struct python_names *names,
		   const uint64_t *words, size_t count, struct python_stack *stack)
{
	stack->len = 0;
	stack->cut = false;
	for (size_t at = 0; at < count && !stack->cut;) {
		const uint64_t word = words[at++];
		struct python_slot *slot =
			&decoder->slots[(word >> PYTHON_SLOT_SHIFT) % PYTHON_SLOTS];

		if (word & (PYTHON_CUT | PYTHON_END_OF_RUN)) {
			stack->cut = word & PYTHON_CUT;
			if (!stack->cut)
				vec_push(stack, {PYTHON_NO_FUNCTION, 0});
			continue;
		}

		const size_t size = word & PYTHON_DESCRIBED
					    ? fill_slot(slot, names, words + at, count - at)
					    : 0;

		if (!slot->code || (word & PYTHON_DESCRIBED && !size))
			return false;
		at += size;
		vec_push(stack, frame_in(slot, names, (uint32_t)word));
	}
	return true;
}
