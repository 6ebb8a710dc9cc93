/*
 * perf copies each CPU's ring in turn, and ends each such round with a mark. A record can be older
 * than those of the round before its own, but of no earlier one. So at each mark, all is known that
 * is no newer than the newest record at the mark before.
 */
#include "sample/perf_records.h"

#include "base/library.h"
#include "base/memory_limit.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <zstd.h>

enum {
	MOST_QUEUED = 96 << 20, /* bytes, and no more than one part in QUEUE_SHARE of our memory */
	QUEUE_SHARE = 8,
	QUEUED_OVERHEAD = 48,
	PLAIN_BYTES = 256 << 10, /* more than the longest record */
};

struct queued_record {
	uint64_t time, serial;
	struct perf_event_header *header;
	uint32_t event;
};

static struct library zstd = {.file = "libzstd.so.1", .package = "libzstd"};

#define ZSTD(name) ON_DEMAND(zstd, ZSTD_##name)

struct perf_expander {
	ZSTD_DStream *stream;
	ZSTD_outBuffer plain; /* a record may begin in one compressed piece and end in the next */
};

struct record_reader {
	FILE *in;
	uint64_t offset, end;
	struct perf_header *header;
	struct perf_records_outcome *outcome;
	struct {
		VEC(struct queued_record);
	} queue;
	uint64_t serial, bytes, most_bytes;
	uint64_t newest,
		safe;    /* times: of all records so far, and of those up to the latest mark */
	uint64_t forced; /* the time up to which a full queue was emptied */
	struct perf_expander expander;
};

static void reader_free(struct record_reader *reader)
{
	vec_each(record, &reader->queue)
		free(record->header);
	vec_free(&reader->queue);
	if (reader->expander.stream)
		ZSTD(freeDStream)(reader->expander.stream);
	free(reader->expander.plain.dst);
}

static int compare_records(const void *left, const void *right)
{
	const struct queued_record *a = left;
	const struct queued_record *b = right;

	return COMPARE(a->time, b->time) ?: COMPARE(a->serial, b->serial);
}

/* Decodes the records up to that time, and more while those that are left take over `room`. */
static void flush(struct record_reader *reader, uint64_t until, uint64_t room)
{
	size_t done = 0;

	vec_sort(&reader->queue, compare_records);
	for (; done < reader->queue.len; done++) {
		const struct queued_record *record = &reader->queue.at[done];

		if (record->time > until && reader->bytes <= room)
			break;
		reader->forced = record->time > until ? record->time : reader->forced;
		decoder_take(reader->header->decoder, record->event, DECODER_UNKNOWN,
			     record->header);
		reader->bytes -= record->header->size + (size_t)QUEUED_OVERHEAD;
		free(record->header);
	}
	reader->queue.len -= done;
	if (done)
		memmove(reader->queue.at, reader->queue.at + done,
			reader->queue.len * sizeof(*reader->queue.at));
}

/* What perf made up of the processes that were there before it has no time, and so comes first. */
static void enqueue(struct record_reader *reader, struct perf_event_header *record)
{
	struct decoder *decoder = reader->header->decoder;
	const uint32_t event = decoder_find_event(decoder, record);

	if (event == DECODER_UNKNOWN) {
		decoder_counts(decoder)->malformed++;
		free(record);
		return;
	}

	const size_t offset = decoder_time_offset(decoder, event, record);
	const uint64_t time = offset ? *(const uint64_t *)((const char *)record + offset) : 0;

	reader->outcome->late_changes +=
		time && time < reader->forced &&
		(record->type == PERF_RECORD_MMAP2 || record->type == PERF_RECORD_MMAP ||
		 record->type == PERF_RECORD_COMM || record->type == PERF_RECORD_FORK);
	reader->newest = time <= INT64_MAX ? MAX(reader->newest, time) : reader->newest;
	reader->bytes += record->size + (size_t)QUEUED_OVERHEAD;
	vec_push(&reader->queue, {time, reader->serial++, record, event});
	if (reader->bytes > reader->most_bytes)
		flush(reader, 0, reader->most_bytes / 2);
}

/* The first word after a record's header, or as much of it as is there. */
static uint64_t first_field(const struct perf_event_header *record, size_t size)
{
	uint64_t field = 0;

	memcpy(&field, record + 1, MIN(size, record->size - sizeof(*record)));
	return field;
}

static const char *trace_name(uint64_t kind)
{
	static const char *const names[] = {"hardware", "Intel PT", "Intel BTS", "CoreSight",
					    "Arm SPE",  "s390",     "PCIe",      "POWER dispatch"};

	return names[kind < ARRAY_LEN(names) ? kind : 0];
}

/* Takes over a record that is not compressed. */
static struct error *take_record(struct record_reader *reader, struct perf_event_header *record)
{
	if (record->type < PERF_DATA_ATTR) {
		enqueue(reader, record);
		return NULL;
	}

	scoped(freep) struct perf_event_header *owned = record;

	if (record->type == PERF_DATA_ROUND) {
		if (reader->safe)
			flush(reader, reader->safe, UINT64_MAX);
		reader->safe = reader->newest;
	} else if (record->type == PERF_DATA_TRACE_INFO) {
		reader->outcome->trace = trace_name(first_field(record, sizeof(uint32_t)));
	}
	return perf_header_take(reader->header, owned);
}

/* Takes the whole records that have been expanded, and keeps the start of the next. */
static struct error *take_expanded(struct record_reader *reader, ZSTD_outBuffer *plain)
{
	struct perf_event_header header;
	size_t at = 0;

	for (; plain->pos - at >= sizeof(header); at += header.size) {
		memcpy(&header, (const char *)plain->dst + at, sizeof(header));
		if (header.size < sizeof(header))
			reader->outcome->damaged_at = reader->offset;
		if (header.size < sizeof(header) || header.size > plain->pos - at)
			break;
		TRY(take_record(reader, xmemdup((const char *)plain->dst + at, header.size)));
	}
	plain->pos -= at;
	memmove(plain->dst, (const char *)plain->dst + at, plain->pos);
	return NULL;
}

static struct error *expand(struct record_reader *reader, const struct perf_event_header *record)
{
	struct perf_expander *expander = &reader->expander;
	ZSTD_inBuffer packed = {record, record->size, sizeof(*record)};

	if (record->type == PERF_DATA_COMPRESSED_ALIGNED) {
		packed.pos = MIN(packed.size, packed.pos + sizeof(uint64_t));
		packed.size = packed.pos +
			      MIN(packed.size - packed.pos, first_field(record, sizeof(uint64_t)));
	}
	if (!expander->stream) {
		TRY(library_load(&zstd));
		*expander = (struct perf_expander){mem_check(ZSTD(createDStream)()),
						   {xcalloc(PLAIN_BYTES, 1), PLAIN_BYTES, 0}};
	}
	/* Output that fills its room may not be all. */
	for (bool full = false;
	     (full || packed.pos < packed.size) && !reader->outcome->damaged_at;) {
		if (ZSTD(isError)(
			    ZSTD(decompressStream)(expander->stream, &expander->plain, &packed)))
			reader->outcome->damaged_at = reader->offset;
		full = expander->plain.pos == expander->plain.size;
		TRY(take_expanded(reader, &expander->plain));
	}
	return NULL;
}

/* A trace's bytes follow its record. They are read, since a stream cannot seek. */
static bool skip_payload(struct record_reader *reader, const struct perf_event_header *record)
{
	uint64_t left = record->type == PERF_DATA_TRACE     ? first_field(record, sizeof(uint64_t))
			: record->type == PERF_DATA_TRACING ? first_field(record, sizeof(uint32_t))
							    : 0;
	char block[1 << 14];

	for (size_t got; left && (got = fread(block, 1, MIN(left, sizeof(block)), reader->in));
	     left -= got)
		reader->offset += got;
	return !left;
}

/* NULL at the end of the records, and at one that cannot be read. */
static struct perf_event_header *read_record(struct record_reader *reader)
{
	struct perf_event_header header;
	const size_t got =
		reader->offset < reader->end ? fread(&header, 1, sizeof(header), reader->in) : 0;

	if (got < sizeof(header)) {
		reader->outcome->cut_short =
			got || (reader->offset < reader->end && reader->end != UINT64_MAX);
		return NULL;
	}
	if (header.size < sizeof(header) || header.size > reader->end - reader->offset ||
	    !header.type || header.type > UINT8_MAX) {
		reader->outcome->damaged_at = reader->offset;
		return NULL;
	}

	scoped(freep) struct perf_event_header *record = xreallocarray(NULL, header.size, 1);
	const size_t rest = header.size - sizeof(header);

	*record = header;
	reader->outcome->cut_short =
		fread(record + 1, 1, rest, reader->in) < rest || !skip_payload(reader, record);
	return reader->outcome->cut_short ? NULL : take(record);
}

struct error *perf_records_read(FILE *in, uint64_t offset, uint64_t size,
				struct perf_header *header, struct perf_records_outcome *outcome)
{
	const uint64_t share = memory_limit() / QUEUE_SHARE;
	scoped(reader_free) struct record_reader reader = {
		in,     offset,  size && offset + size > offset ? offset + size : UINT64_MAX,
		header, outcome, .most_bytes = MIN(share, MOST_QUEUED)};

	for (struct perf_event_header *record;
	     !outcome->damaged_at && (record = read_record(&reader));) {
		const size_t length = record->size;

		if (record->type == PERF_DATA_COMPRESSED ||
		    record->type == PERF_DATA_COMPRESSED_ALIGNED) {
			scoped(freep) struct perf_event_header *owned = record;

			TRY(expand(&reader, owned));
		} else {
			TRY(take_record(&reader, record));
		}
		reader.offset += length;
	}
	if (ferror(in))
		return error_errno(errno, "reading failed");
	outcome->cut_short |= reader.expander.plain.pos && !outcome->damaged_at;
	flush(&reader, UINT64_MAX, 0);
	return NULL;
}
