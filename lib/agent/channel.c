/* The writer's side of slots and rings. */
#include "agent/agent.h"

#include <string.h>
#include <sys/prctl.h>

/* The lowest, so that the same few pages are used again and again. */
static struct agent_slot *claim_slot(void)
{
	struct agent_header *header = agent.header;

	for (uint32_t i = 0; i < agent.config.slots; i++) {
		uint32_t *state = &header->slots[i].state;
		uint32_t seen = SLOT_FREE;

		if (__atomic_load_n(state, __ATOMIC_RELAXED) != SLOT_FREE ||
		    !__atomic_compare_exchange_n(state, &seen, SLOT_CLAIMED, false,
						 __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
			continue;
		agent_raise(&header->slots_used, i + 1);
		return &header->slots[i];
	}
	return NULL;
}

/* In a PID namespace our own ids may be another's too. The launcher's /proc tells us apart. */
static void find_ids(struct agent_slot *slot)
{
	char link[32] = ""; /* PID/task/TID */
	const bool known =
		readlink("/proc/thread-self", link, sizeof(link) - 1) > 0 && strchr(link, '/');

	slot->pid = (uint32_t)(known ? strtol(link, NULL, 10) : agent.pid);
	slot->tid = (uint32_t)(known ? strtol(strrchr(link, '/') + 1, NULL, 10) : agent_tid());
}

bool channel_open(struct channel *channel)
{
	*channel = (struct channel){0};
	if (agent_is_closed())
		return false;

	struct agent_slot *slot = claim_slot();

	if (!slot) {
		agent_note(NOTE_NO_SLOT, 0, NULL);
		return false;
	}

	const uint32_t index = (uint32_t)(slot - agent.header->slots);
	char *ring = footprint_map_shared(agent_ring_offset(&agent.config, index),
					  agent.config.ring_size);

	if (!ring) {
		__atomic_store_n(&slot->state, SLOT_FREE, __ATOMIC_RELEASE);
		return false;
	}
	slot->head = slot->tail = slot->lost = slot->barrier = slot->has_timer = slot->has_table =
		slot->request_state = 0;
	find_ids(slot);
	prctl(PR_GET_NAME, slot->name);
	*channel = (struct channel){slot, ring, 0};
	return true;
}

void channel_publish(struct channel *channel, enum agent_slot_state state)
{
	channel->serial = __atomic_add_fetch(&agent.header->serial, 1, __ATOMIC_ACQ_REL);
	channel->slot->serial = channel->serial;
	__atomic_store_n(&channel->slot->state, state, __ATOMIC_RELEASE);
}

void channel_close(struct channel *channel)
{
	if (channel->slot)
		footprint_unmap(channel->ring, agent.config.ring_size);
	*channel = (struct channel){0};
}

bool channel_put(struct word_ring *out, const struct channel_part *parts, size_t count)
{
	typedef uint64_t any_word __attribute__((may_alias, aligned(1)));
	struct word_ring ring = *out;
	size_t needed = 0;

	for (size_t i = 0; i < count; i++)
		needed += parts[i].size / sizeof(any_word);
	if (needed > word_ring_room(&ring))
		return false;
	/* Not memcpy(): a sanitizer's would end the program for reading the whole of its stack. */
	for (const struct channel_part *part = parts; part < parts + count; part++) {
		const any_word *from = part->bytes;

		for (size_t left = part->size / sizeof(*from); left; left--)
			word_ring_put(&ring, *from++);
	}
	*out = ring;
	return true;
}

bool channel_write(const struct channel *channel, const struct channel_part *parts, size_t count)
{
	struct word_ring out = channel_words(channel);

	if (!channel_put(&out, parts, count))
		return false;
	/* A fork in a signal handler changes the slot, so that is read as late as can be. */
	signal_fence();
	__atomic_store_n(&channel->slot->head, out.next * sizeof(uint64_t), __ATOMIC_RELEASE);
	return true;
}

void channel_call_handler(uint64_t address, uint64_t stack_pointer, uint64_t weight,
			  const uint64_t *others, size_t other_count)
{
	KEEP_ERRNO;

	if (agent.handler)
		agent.handler(&(struct pmutool_sample){
			.address = address,
			.stack_pointer = stack_pointer,
			.weight = weight,
			.others = others,
			.other_count = (uint32_t)other_count,
			.thread = self.tid,
		});
}
