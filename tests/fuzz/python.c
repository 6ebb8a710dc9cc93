/* Captures from an interpreter whose memory is the input, and decodes those and the input itself.
 */
#include "python/decode.h"
#include "tests/support/fuzz.h"

#include <string.h>
#include <sys/param.h>

enum {
	BLOCKS = 8,
	ROOM = 2048, /* words */
};

static uint64_t words[BLOCKS * PYTHON_BLOCK / sizeof(uint64_t)];

/* Most addresses lead somewhere, so that the fuzzer need not find pointers. */
static const uint64_t *block_at(struct python_memory *memory __attribute__((unused)),
				uint64_t address)
{
	return address >> 63 ? NULL : &words[address % sizeof(words) / sizeof(*words)];
}

static uint64_t find_export(const void *minor, const char *name)
{
	const int version = *(const int *)minor;

	if (strcmp(name, "Py_Version") == 0)
		return version >= 11 ? sizeof(words) : 0;
	if ((strcmp(name, "PyIter_Send") == 0 && version < 10) ||
	    (strcmp(name, "PyFrame_GetCode") == 0 && version < 9))
		return 0;
	return sizeof(words) + sizeof(*words);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct python_reader reader;
	static struct python_decoder decoder;
	scoped(python_names_free) struct python_names names = {0};
	scoped(freep) uint64_t *room = xcalloc(ROOM, sizeof(*room));
	struct python_memory memory = {block_at};
	struct python_seen seen = {0};
	struct python_stack stack = {0};
	struct python_runtime runtime;

	memset(words, 0, sizeof(words));
	memset(&reader, 0, sizeof(reader));
	memset(&decoder, 0, sizeof(decoder));
	memcpy(words, data, MIN(size, sizeof(words)));

	const int minor = (uint8_t)(words[0] >> 16);

	python_identify(find_export, &minor, &memory, &runtime);
	for (uint64_t round = 0; runtime.known && round < 3; round++) {
		struct word_ring out = {room, UINT64_MAX, 0, round == 1 ? ROOM : size % ROOM};

		python_capture(&reader, &runtime, &memory,
			       &(struct python_thread){1, 0x1000, 1, &seen}, PYTHON_MOST_FRAMES,
			       &out);
		if (out.next > out.end || !python_decode(&decoder, &names, room, out.next, &stack))
			abort();
	}
	python_decode(&decoder, &names, words, MIN(size, sizeof(words)) / sizeof(*words), &stack);
	vec_each(frame, &stack) {
		if (frame->function != PYTHON_NO_FUNCTION &&
		    strlen(python_function_at(&names, frame->function).path) >
			    (size_t)4 * PYTHON_MOST_TEXT)
			abort();
	}
	vec_free(&stack);
	return 0;
}
