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
	struct pb_span
		bytes; /* for a varint, its own encoding, so that it reads as a packed list */
};

/* These are false at the end, and when the span is broken. */
bool pb_read_varint(struct pb_span *span, uint64_t *value);
bool pb_read_field(struct pb_span *span, struct pb_field *field);

/* Reads a message into values[N] for each varint field N below `count`; the others are skipped. */
bool pb_read_numbers(struct pb_span span, uint64_t *values, size_t count);

struct pb_buffer {
	VEC(uint8_t);
};

void pb_free(struct pb_buffer *buffer);
void pb_put_varint(struct pb_buffer *buffer, uint64_t value);
/* Leaves out a 0, which is the default. */
void pb_put_number(struct pb_buffer *buffer, unsigned int field, uint64_t value);
void pb_put_bytes(struct pb_buffer *buffer, unsigned int field, const void *bytes, size_t size);
/* Empties `inner` for its next use. */
void pb_put_message(struct pb_buffer *buffer, unsigned int field, struct pb_buffer *inner);
