#include "process/rank.h"

#include "base/number.h"
#include "symbol/procfs.h"

#include <envz.h>

/* MPI's come first: under mpirun in a Slurm job, Slurm's numbers the launcher's daemons. */
static const char *const names[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK",
				    "SLURM_PROCID"};

bool rank_of_self(uint64_t *rank)
{
	for (size_t i = 0; i < ARRAY_LEN(names); i++) {
		if (number_parse(getenv(names[i]) ?: "", rank))
			return true;
	}
	return false;
}

bool rank_of_process(uint32_t pid, uint64_t *rank)
{
	scoped(bytes_free) struct bytes block = procfs_bytes(pid, "environ");

	for (size_t i = 0; block.len && i < ARRAY_LEN(names); i++) {
		if (number_parse(envz_get(block.at, block.len + 1, names[i]) ?: "", rank))
			return true;
	}
	return false;
}
