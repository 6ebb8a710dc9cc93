#include "format/protobuf.h"

#include <string.h>

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_FIXED64 = 1,
	WIRE_BYTES = PB_WIRE_BYTES,
	WIRE_FIXED32 = 5,
};

static bool fail(struct pb_span *span)
{
	span->broken = true;
	span->at = span->end;
	return false;
}

bool pb_read_varint(struct pb_span *span, uint64_t *value)
{
	if (span->at == span->end)
		return false;
	*value = 0;
	for (unsigned int shift = 0; shift < 64 && span->at < span->end; shift += 7) {
		const uint8_t byte = *span->at++;

		*value |= (uint64_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return shift < 63 || byte <= 1 || fail(span);
	}
	return fail(span);
}

bool pb_read_field(struct pb_span *span, struct pb_field *field)
{
	uint64_t tag = 0;
	uint64_t size = 0;

	if (!pb_read_varint(span, &tag))
		return false;
	*field = (struct pb_field){.number = tag >> 3, .is_bytes = (tag & 7) == WIRE_BYTES};
	if (!field->number)
		return fail(span);
	switch (tag & 7) {
	case WIRE_VARINT:
		field->bytes.at = span->at;
		if (!pb_read_varint(span, &field->value))
			return fail(span);
		field->bytes.end = span->at;
		return true;
	case WIRE_BYTES:
		if (!pb_read_varint(span, &size))
			return fail(span);
		break;
	case WIRE_FIXED64:
		size = 8;
		break;
	case WIRE_FIXED32:
		size = 4;
		break;
	default:
		return fail(span);
	}
	if (size > (size_t)(span->end - span->at))
		return fail(span);
	field->bytes = (struct pb_span){span->at, span->at + size, false};
	span->at += size;
	return true;
}

bool pb_read_numbers(struct pb_span span, uint64_t *values, size_t count)
{
	memset(values, 0, count * sizeof(*values));
	for (struct pb_field field; pb_read_field(&span, &field);) {
		if (field.number < count)
			values[field.number] = field.value;
	}
	return !span.broken;
}

void pb_free(struct pb_buffer *buffer)
{
	vec_free(buffer);
}

void pb_grow(struct pb_buffer *buffer, size_t size)
{
	buffer->cap = 2 * (buffer->len + size);
	buffer->at = xreallocarray(buffer->at, buffer->cap, 1);
}

void pb_append(struct pb_buffer *buffer, const void *bytes, size_t size)
{
	if (size)
		memcpy(pb_room(buffer, size), bytes, size);
	buffer->len += size;
}

/* pb_begin() left one byte for the length. */
void pb_end_long(struct pb_buffer *buffer, size_t start)
{
	const size_t size = buffer->len - start;
	uint8_t length[PB_LONGEST_VARINT];
	const size_t more = (size_t)(pb_encode_varint(length, size) - length) - 1;

	pb_room(buffer, more);
	memmove(buffer->at + start + more, buffer->at + start, size);
	pb_encode_varint(buffer->at + start - 1, size);
	buffer->len += more;
}
