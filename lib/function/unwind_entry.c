#include "function/unwind_entry.h"

#include <dwarf.h>
#include <string.h>

/* DWARF's numbers. The caller's address needs a column of its own, apart from the link register. */
enum {
#if defined(__x86_64__)
	SP = 7,
	LINK = 0,
	CALLER = 16,
#elif defined(__aarch64__)
	SP = 31,
	LINK = 30,
	CALLER = 96,
#else
	SP = 1,
	LINK = 65,
	CALLER = 67,
#endif
	/*
	 * libgcc tells frames apart by their addresses. A stub may have pushed nothing, so its
	 * frame is put a little above the stack pointer, where no true one can be.
	 */
	SKEW = 4,
};

static void put(struct patch_job *job, uint64_t number, size_t size)
{
	for (size_t i = 0; i < size; i++)
		vec_push(&job->code, (uint8_t)(number >> 8 * i));
}

static void put_bytes(struct patch_job *job, const uint8_t *bytes, size_t count)
{
	for (size_t i = 0; i < count; i++)
		put(job, bytes[i], 1);
}

#define PUT(job, ...) \
	put_bytes(job, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

/* LEB128, always of two bytes. */
#define TWO_BYTES(number) (uint8_t)((number) | 0x80), (uint8_t)((number) >> 7)

static void pad(struct patch_job *job)
{
	while (job->code.len % sizeof(uint64_t))
		PUT(job, DW_CFA_nop);
}

static size_t begin_entry(struct patch_job *job)
{
	pad(job);
	put(job, 0, sizeof(uint32_t));
	return job->code.len;
}

static void end_entry(struct patch_job *job, size_t start)
{
	pad(job);

	const uint32_t length = (uint32_t)(job->code.len - start);

	memcpy(job->code.at + start - sizeof(length), &length, sizeof(length));
}

static void add_row(struct patch_job *job, const struct stub_row *row,
		    const struct stub_row *before)
{
	PUT(job, DW_CFA_advance_loc4);
	put(job, row->offset - (before ? before->offset : 0), sizeof(uint32_t));
	PUT(job, DW_CFA_def_cfa_offset, TWO_BYTES(row->pushed + SKEW));
	if (row->link >= 0)
		PUT(job, DW_CFA_offset_extended, LINK, TWO_BYTES(row->pushed + SKEW - row->link));
	else if (before && before->link >= 0)
		PUT(job, DW_CFA_same_value, LINK);
	if (before && before->address == row->address)
		return;
	PUT(job, DW_CFA_val_expression, CALLER, 1 + sizeof(uint64_t), DW_OP_const8u);
	put(job, row->address + job->bias, sizeof(uint64_t));
}

uint32_t unwind_entry_add(struct patch_job *job)
{
	const size_t size = job->code.len, common = begin_entry(job);

	/* 'S' marks a signal's frame: its address is an instruction's, not a return address. */
	put(job, 0, sizeof(uint32_t));
	PUT(job, 1, 'z', 'S', 0, 1, 0x7f, CALLER, 0); /* offsets count down, in bytes */
	PUT(job, DW_CFA_def_cfa, SP, SKEW, DW_CFA_val_offset, SP, SKEW);
#ifdef __powerpc64__
	/* libgcc would otherwise guess from the link register where the TOC pointer is saved. */
	PUT(job, DW_CFA_register, 2, 2);
#endif
	end_entry(job, common);

	const size_t description = begin_entry(job);

	put(job, description - (common - sizeof(uint32_t)), sizeof(uint32_t));
	put(job, job->stubs + job->bias, sizeof(uint64_t));
	put(job, size, sizeof(uint64_t));
	PUT(job, 0);
	vec_each(row, &job->rows)
		add_row(job, row, row == job->rows.at ? NULL : row - 1);
	end_entry(job, description);
	put(job, job->islands.len, sizeof(uint64_t));
	vec_each(island, &job->islands) {
		put(job, island->address + job->bias, sizeof(uint64_t));
		put(job, island->offset, sizeof(uint64_t));
	}
	return (uint32_t)(description - sizeof(uint32_t));
}
