/* A rank that waits in MPI spins, so ranks look equally busy until that time is set apart. */
#pragma once

#include "profile/profile.h"

enum mpi_part {
	PART_OWN,
	PART_MPI,    /* with all that it calls */
	PART_UNSURE, /* the kernel and the C library, where the stack has neither of the others */
	MPI_PARTS,
};

/* The part of each location, or NULL if none is MPI's. The caller frees it. */
uint8_t *mpi_find_parts(const struct profile *profile);

enum mpi_part mpi_part_of(const uint8_t *parts, const struct profile_sample *sample);
