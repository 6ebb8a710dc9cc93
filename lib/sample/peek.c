#include "sample/peek.h"

#include "arch/unwind.h"
#include "symbol/exports.h"
#include "symbol/procfs.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
	TOP_BYTES = 1024,
	MOST_BLOCKS = 1024, /* IOV_MAX */
	CAPTURE_WORDS = 4 * PYTHON_MOST_FRAMES,
};

/*
 * A system call for each block would take most of a sample's time. But a thread's next capture
 * needs mostly the same blocks, so they are all fetched again in one call.
 */
struct peeker {
	struct python_memory memory; /* first */
	uint32_t tid, inner_tid;
	int errnum; /* of the latest block that could not be read */
	size_t count;
	struct iovec places[MOST_BLOCKS];
	bool used[MOST_BLOCKS];
	uint16_t index[4 * MOST_BLOCKS]; /* by address; it may be out of date */
	uint64_t blocks[MOST_BLOCKS][PYTHON_BLOCK / sizeof(uint64_t)];

	uint64_t ends[64];                /* where each process's first stack ends, hashed by pid */
	struct python_seen seen[1 << 14]; /* by thread id */
	struct python_reader reader;
	uint64_t words[CAPTURE_WORDS];
};

void peek_free(struct peek *peek)
{
	vec_free(&peek->stack);
	vec_free(&peek->python);
}

/* Linux gives all the bytes before the first page that it cannot read. */
static size_t read_memory(uint32_t tid, void *to, size_t size, const struct iovec *from,
			  size_t count)
{
	const ssize_t got =
		process_vm_readv((pid_t)tid, &(struct iovec){to, size}, 1, from, count, 0);

	return got < 0 ? 0 : (size_t)got;
}

static uint16_t *index_of(struct peeker *peeker, uint64_t address)
{
	return &peeker->index[(address * UINT64_C(0x9e3779b97f4a7c15) >> 32) %
			      ARRAY_LEN(peeker->index)];
}

static const uint64_t *remote_block(struct python_memory *memory, uint64_t address)
{
	struct peeker *peeker = (struct peeker *)memory;
	uint16_t *index = index_of(peeker, address);

	if (*index >= peeker->count || (uintptr_t)peeker->places[*index].iov_base != address) {
		peeker->count -= peeker->count == MOST_BLOCKS;
		peeker->places[peeker->count] = (struct iovec){(void *)address, PYTHON_BLOCK};
		if (read_memory(peeker->tid, peeker->blocks[peeker->count], PYTHON_BLOCK,
				&peeker->places[peeker->count], 1) < PYTHON_BLOCK) {
			peeker->errnum = errno;
			return NULL;
		}
		*index = (uint16_t)peeker->count++;
	}
	peeker->used[*index] = true;
	return peeker->blocks[*index];
}

static void fetch_again(struct peeker *peeker, uint32_t tid)
{
	size_t kept = 0;

	for (size_t i = 0; tid == peeker->tid && i < peeker->count; i++) {
		if (!peeker->used[i])
			continue;
		*index_of(peeker, (uintptr_t)peeker->places[i].iov_base) = (uint16_t)kept;
		peeker->places[kept] = peeker->places[i];
		peeker->used[kept++] = false;
	}
	peeker->inner_tid = tid == peeker->tid ? peeker->inner_tid : 0;
	peeker->tid = tid;
	peeker->count =
		kept ? read_memory(tid, peeker->blocks, kept * PYTHON_BLOCK, peeker->places, kept) /
				PYTHON_BLOCK
		     : 0;
}

struct peeker *peeker_new(void)
{
	struct peeker *peeker = xcalloc(1, sizeof(*peeker));

	peeker->memory.block = remote_block;
	return peeker;
}

void peeker_free(struct peeker *peeker)
{
	free(peeker);
}

struct placed_module {
	const struct module *module;
	uint64_t bias;
};

static uint64_t find_export(const void *arg, const char *name)
{
	const struct placed_module *placed = arg;
	const uint64_t address = module_export(placed->module, name).address;

	return address ? address + placed->bias : 0;
}

int peeker_identify(struct peeker *peeker, uint32_t pid, const struct module *module, uint64_t bias,
		    struct python_runtime *runtime)
{
	peeker->count = 0;
	fetch_again(peeker, pid);
	peeker->errnum = 0;
	if (!python_identify(find_export, &(struct placed_module){module, bias}, &peeker->memory,
			     runtime))
		return ENOEXEC;
	/* Older versions are known without a read, which may yet be forbidden. */
	if (runtime->known)
		remote_block(&peeker->memory, runtime->address - runtime->address % PYTHON_BLOCK);
	return peeker->errnum;
}

/* glibc keeps a thread's list of robust locks in its pthread_t, at the top of its stack. */
static uint64_t find_descriptor(uint32_t tid)
{
	uint64_t head = 0;

	return syscall(SYS_get_robust_list, (pid_t)tid, &head, &(size_t){0}) ? 0 : head;
}

static void read_python(struct peeker *peeker, const struct python_runtime *runtime,
			uint64_t descriptor, struct peek *peek)
{
	struct word_ring out = {peeker->words, UINT64_MAX, 0, CAPTURE_WORDS};
	uint64_t inner = peek->tid;

	fetch_again(peeker, peek->tid);
	if (!descriptor && !peeker->inner_tid) {
		procfs_status(peek->tid, "NSpid", &inner);
		peeker->inner_tid = (uint32_t)inner;
	}
	python_capture(&peeker->reader, runtime, &peeker->memory,
		       &(struct python_thread){runtime->address ^ (uint64_t)peek->pid << 32,
					       descriptor, peeker->inner_tid,
					       &peeker->seen[peek->tid % ARRAY_LEN(peeker->seen)]},
		       PYTHON_MOST_FRAMES, &out);
	for (size_t i = 0; i < out.next; i++)
		vec_push(&peek->python, peeker->words[i]);
}

static size_t read_stack(struct peek *peek, size_t size)
{
	const size_t words = size / sizeof(uint64_t);

	if (peek->stack.cap < words) {
		vec_free(&peek->stack);
		peek->stack.cap = words + words / 8;
		peek->stack.at = xreallocarray(NULL, peek->stack.cap, sizeof(uint64_t));
	}
	return read_memory(peek->tid, peek->stack.at, words * sizeof(uint64_t),
			   &(struct iovec){(void *)peek->sp, size}, 1) /
	       sizeof(uint64_t);
}

/* The first thread's pthread_t is elsewhere, but nothing is mapped right above its stack. */
static uint64_t find_depth(const struct peeker *peeker, uint64_t descriptor,
			   const struct peek *peek)
{
	const uint64_t known = peeker->ends[peek->pid % ARRAY_LEN(peeker->ends)] - peek->sp;

	return MIN(MIN(descriptor - peek->sp, known), UNWIND_MOST_STACK);
}

void peeker_read(struct peeker *peeker, const struct python_runtime *runtime, size_t copied,
		 struct peek *peek)
{
	const uint64_t descriptor = find_descriptor(peek->tid);
	const uint64_t depth = find_depth(peeker, descriptor, peek);

	peek->python.len = 0;
	if (runtime)
		read_python(peeker, runtime, descriptor, peek);
	peek->stack.len = depth > copied ? read_stack(peek, depth) : 0;
	if (!peek->stack.len && !peek->python.len)
		return;
	if (peek->stack.len && depth == UNWIND_MOST_STACK &&
	    peek->stack.len * sizeof(uint64_t) < depth)
		peeker->ends[peek->pid % ARRAY_LEN(peeker->ends)] =
			peek->sp + peek->stack.len * sizeof(uint64_t);

	/* The top comes last, since it is to show that the thread has not run meanwhile. */
	const size_t top = read_stack(peek, TOP_BYTES);

	peek->stack.len = top ? MAX(peek->stack.len, top) : 0;
}

/* A system call may have gone on to fill in numbers, and other threads may share an array. */
bool peek_agrees(const struct peek *peek, const struct sink_stack *copy)
{
	const size_t count = MIN(copy->size, TOP_BYTES) / sizeof(uint64_t);

	for (size_t i = 0; i < count; i++) {
		uint64_t word = 0;

		memcpy(&word, (const char *)copy->bytes + i * sizeof(word), sizeof(word));
		if (i >= peek->stack.len ||
		    (word != peek->stack.at[i] && word > UINT32_MAX && unwind_may_be_address(word)))
			return false;
	}
	return true;
}
