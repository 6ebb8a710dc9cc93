/*
 * Reads a Python thread and its stack as from another process, through the kernel. Each of PAGES
 * pages holds the input, and its last byte says which of them cannot be read.
 */
#include "tests/support/fuzz.h"

#include "sample/peek.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	PAGES = 8,
	WORDS = 512,
	SIZE = WORDS * sizeof(uint64_t), /* the words from this to PAGES times it are pointers */
};

static uint64_t memory[WORDS];

static const uint64_t *block_at(struct python_memory *unused __attribute__((unused)),
				uint64_t address)
{
	return &memory[address % SIZE / sizeof(*memory)];
}

static uint64_t find_export(const void *unused __attribute__((unused)), const char *name)
{
	return strcmp(name, "Py_Version") == 0 ? SIZE : SIZE + sizeof(*memory);
}

/* A thread's state holds its pthread_t, for which the word SIZE stands. */
static void lay_out(char *pages, size_t page, uint8_t holes)
{
	uint64_t descriptor = 0;

	syscall(SYS_get_robust_list, 0, &descriptor, &(size_t){0});
	for (uint64_t *word = memory; word < memory + WORDS; word++) {
		if (*word == SIZE)
			*word = descriptor;
		else if (*word > SIZE && *word < (uint64_t)PAGES * SIZE)
			*word = (uintptr_t)pages + *word / SIZE * page + *word % SIZE;
	}
	for (size_t i = 0; i < PAGES; i++) {
		mprotect(pages + i * page, page, PROT_READ | PROT_WRITE);
		memcpy(pages + i * page, memory, SIZE);
		mprotect(pages + i * page, page, holes >> i & 1 ? PROT_NONE : PROT_READ);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct python_decoder decoder;
	static char *pages;
	const size_t page = (size_t)sysconf(_SC_PAGESIZE);
	scoped(python_names_free) struct python_names names = {0};
	struct python_stack stack = {0};
	struct python_runtime runtime;

	if (!size)
		return 0;
	pages = pages
			?: mmap(NULL, (PAGES + 1) * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS,
				-1, 0);
	memset(&decoder, 0, sizeof(decoder));
	memset(memory, 0, SIZE);
	memcpy(memory, data, MIN(size, SIZE));
	python_identify(find_export, NULL, &(struct python_memory){block_at}, &runtime);
	runtime.address = (uintptr_t)pages + page + sizeof(*memory);

	struct peeker *peeker = peeker_new();
	scoped(peek_free) struct peek peek = {(uint32_t)getpid(), (uint32_t)getpid(),
					      .sp = (uintptr_t)pages + size % (PAGES * page)};

	/* The second capture finds other pages gone, and the third has its blocks at hand. */
	for (int round = 0; round < 3; round++) {
		lay_out(pages, page, round ? data[size - 1] : 0);
		peeker_read(peeker, runtime.known ? &runtime : NULL, size % 2 ? SIZE_MAX : 0,
			    &peek);
		if (!python_decode(&decoder, &names, peek.python.at, peek.python.len, &stack) ||
		    peek.sp + peek.stack.len * sizeof(uint64_t) > (uintptr_t)pages + PAGES * page)
			abort();
		peek_agrees(&peek, &(struct sink_stack){NULL, data, .size = size});
	}
	vec_free(&stack);
	peeker_free(peeker);
	return 0;
}
