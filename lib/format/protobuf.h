/* The part of the Protocol Buffers encoding that pprof uses. */
#pragma once

#include "base/vec.h"

#include <stdbool.h>
#include <stdint.h>

/* Bytes that are still to be read. */
struct pb_span {
	const uint8_t *at, *end;
	bool broken; /* set, for good, by the first thing that cannot be read */
};

struct pb_field {
	uint64_t number;
	bool is_bytes;
	uint64_t value;
	/* For a varint this is its own encoding, so that it reads as a packed list. */
	struct pb_span bytes;
};

/* These are false at the end, and when the span is broken. */
bool pb_read_varint(struct pb_span *span, uint64_t *value);
bool pb_read_field(struct pb_span *span, struct pb_field *field);

/* Reads a message into values[N] for each varint field N below `count`; the others are skipped. */
bool pb_read_numbers(struct pb_span span, uint64_t *values, size_t count);

enum {
	PB_LONGEST_VARINT = 10,
	PB_WIRE_BYTES = 2,
};

struct pb_buffer {
	VEC(uint8_t);
};

void pb_free(struct pb_buffer *buffer);
/* Makes room for that many more bytes. */
void pb_grow(struct pb_buffer *buffer, size_t size);

/* A file is mostly these, so they are worth having inline. This one needs the room to be there. */
static inline uint8_t *pb_encode_varint(uint8_t *at, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*at++ = (uint8_t)(value | 0x80);
	*at = (uint8_t)value;
	return at + 1;
}

/* Where the next bytes go, with room for that many. */
static inline uint8_t *pb_room(struct pb_buffer *buffer, size_t size)
{
	if (buffer->cap - buffer->len < size)
		pb_grow(buffer, size);
	return buffer->at + buffer->len;
}

static inline void pb_put_varint(struct pb_buffer *buffer, uint64_t value)
{
	const uint8_t *end = pb_encode_varint(pb_room(buffer, PB_LONGEST_VARINT), value);

	buffer->len = (size_t)(end - buffer->at);
}

/* Leaves out a 0, which is the default. */
static inline void pb_put_number(struct pb_buffer *buffer, unsigned int field, uint64_t value)
{
	uint8_t *at = pb_room(buffer, 2 * PB_LONGEST_VARINT);

	if (value) {
		at = pb_encode_varint(pb_encode_varint(at, field << 3), value);
		buffer->len = (size_t)(at - buffer->at);
	}
}

/* What is put between these two is the contents of a field. The first gives where that starts. */
static inline size_t pb_begin(struct pb_buffer *buffer, unsigned int field)
{
	const uint8_t *length = pb_encode_varint(pb_room(buffer, 2 * PB_LONGEST_VARINT),
						 field << 3 | PB_WIRE_BYTES);

	return buffer->len = (size_t)(length + 1 - buffer->at);
}

void pb_end_long(struct pb_buffer *buffer, size_t start);

static inline void pb_end(struct pb_buffer *buffer, size_t start)
{
	if (buffer->len - start < 0x80)
		buffer->at[start - 1] = (uint8_t)(buffer->len - start);
	else
		pb_end_long(buffer, start);
}

/* Adds bytes that are already encoded. */
void pb_append(struct pb_buffer *buffer, const void *bytes, size_t size);
