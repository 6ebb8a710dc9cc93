#include "arch/powerpc/ebb_decode.h"

enum {
	SIER_SIAR_VALID = 0x400000,
	SIER_SDAR_VALID = 0x200000,
	ENTRY_MISPREDICTED = 1,
	ENTRY_IS_TARGET = 2,
};

static uint64_t user_address(uint64_t address)
{
	return address >> 62 ? 0 : address;
}

struct ebb_marks ebb_decode_marks(uint64_t sier, uint64_t siar, uint64_t sdar)
{
	return (struct ebb_marks){sier & SIER_SIAR_VALID ? user_address(siar) : 0,
				  sier & SIER_SDAR_VALID ? user_address(sdar) : 0};
}

static uint64_t entry_address(uint64_t entry)
{
	return user_address(entry & ~UINT64_C(3));
}

/* A branch through a register has two entries: its target, and then the branch itself. */
bool ebb_decode_branch(const uint64_t *entries, size_t count, size_t *next,
		       struct ebb_branch *branch)
{
	while (*next < count && entries[*next]) {
		const uint64_t entry = entries[(*next)++];

		*branch = (struct ebb_branch){.mispredicted = entry & ENTRY_MISPREDICTED};
		if (!(entry & ENTRY_IS_TARGET)) {
			branch->from = entry_address(entry);
		} else if (entry >> 2) {
			branch->to = entry_address(entry);
			if (*next < count && entries[*next] && !(entries[*next] & ENTRY_IS_TARGET))
				branch->from = entry_address(entries[(*next)++]);
		}
		if (branch->from || branch->to)
			return true;
	}
	return false;
}
