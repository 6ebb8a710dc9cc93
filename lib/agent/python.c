/* Captures the calling thread's Python frames, at the sample itself. */
#include "agent/redirect.h"

#include "python/capture.h"

enum {
	KNOWN_PAGES = 32
};

/* The pages that have been found readable during one capture. */
struct own_memory {
	struct python_memory memory;
	uint64_t pages[KNOWN_PAGES];
};

static struct python_runtime runtime;
static unsigned int page_shift;
static PER_THREAD struct python_seen seen;

static const uint64_t *own_block(struct python_memory *memory, uint64_t address)
{
	const uint64_t page = address >> page_shift;
	uint64_t *known = &((struct own_memory *)memory)->pages[page % KNOWN_PAGES];

	if (!page || (*known != page && !agent_can_read(address)))
		return NULL;
	*known = page;
	return (const uint64_t *)address;
}

/* An initializer could become a call of memset(), which an EBB entry must not make. */
static void begin_reading(struct own_memory *own)
{
	own->memory.block = own_block;
	for (size_t i = 0; i < KNOWN_PAGES; i++)
		own->pages[i] = 0;
}

static uint64_t find_export(const void *module, const char *name)
{
	return (uintptr_t)redirect_find(module, name);
}

void python_attach(const struct dl_phdr_info *module)
{
	struct own_memory own;

	if (!agent.config.python || agent.has_python)
		return;
	page_shift = (unsigned int)__builtin_ctz((unsigned int)getpagesize());
	begin_reading(&own);
	if (!python_identify(find_export, module, &own.memory, &runtime))
		return;
	if (!runtime.known)
		agent_note(NOTE_PYTHON_UNKNOWN, runtime.minor, NULL);
	__atomic_store_n(&agent.has_python, runtime.known, __ATOMIC_RELEASE);
}

bool python_record(uint32_t most_frames)
{
	KEEP_ERRNO;
	/* The thread's slot has a new serial after a fork, so its code is described again. */
	const struct python_thread thread = {self.channel.serial, pthread_self(), self.tid, &seen};
	struct word_ring out = channel_words(&self.channel);
	struct own_memory own;

	/* The rest is for the sample. */
	out.end -= word_ring_room(&out) / 2;
	if (!word_ring_room(&out))
		return false;

	const uint64_t first = ++out.next;

	begin_reading(&own);
	python_capture(self.python, &runtime, &own.memory, &thread, most_frames, &out);
	if (out.next == first)
		return false;
	channel_commit(&self.channel, &out, RECORD_PYTHON);
	return true;
}
