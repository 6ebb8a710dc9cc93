#include "query/mpi.h"

#include "base/text.h"

#include <fnmatch.h>

static const char libraries[] =
	/* Every MPI. Cray's and IBM's are libmpi_gnu_123 and libmpi_ibm. libmpir is for numbers. */
	"@(libmpi[._-]|"
	/* MPICH, and so MVAPICH, Intel MPI and Cray MPICH */
	"libmpich|libmpifort|libmpicxx|"
	/* Open MPI, and so Spectrum MPI */
	"libopen-pal|libopen-rte|libmca_common_|mca_*.so|libmpiprofilesupport)*";

/* These count as MPI's where there is one. Other programs use them too. */
static const char transports[] = "lib@(pmi?([2x]).|uc[cmpst][._]|fabric.|*-fi.so|psm[2_]|cxi.|"
				 "ibverbs.|mlx[45]|xpmem.|hcoll.|pami[._]|collectives.)*";

static const char shared[] = "@(\\[*]|*.ko?(.*)|vmlinux*|ld@(-*|64).so*|"
			     "lib@(c|rt|pthread|hwloc|event?(_*))[.-]*)";

static bool matches(const char *module, const char *pattern)
{
	return fnmatch(pattern, module, FNM_EXTMATCH) == 0;
}

/* For an MPI that is linked statically. The standard reserves the first two. */
static bool is_mpi_function(const char *name)
{
	static const char *const prefixes[] = {"MPI_",   "PMPI_", "MPIR_",        "MPID_",
					       "MPIDI_", "ompi_", "opal_progress"};

	for (size_t i = 0; i < ARRAY_LEN(prefixes); i++)
		if (*name == *prefixes[i] && text_after(name, prefixes[i]))
			return true;
	return false;
}

static bool has_mpi(const struct profile *profile)
{
	for (uint32_t i = 1; i < profile->modules.keys.len; i++)
		if (matches(profile_module_name(profile, i), libraries))
			return true;
	for (uint32_t i = 0; i < profile->functions.keys.len; i++)
		if (is_mpi_function(profile_text(profile, profile_function(profile, i)->name)))
			return true;
	return false;
}

static enum mpi_part part_of_module(const struct profile *profile, uint32_t module)
{
	const char *name = profile_module_name(profile, module);

	if (matches(name, libraries) || matches(name, transports))
		return PART_MPI;
	if (profile_is_python(profile, module) || text_equal(name, "[jit]"))
		return PART_OWN;
	return matches(name, shared) ? PART_UNSURE : PART_OWN;
}

uint8_t *mpi_find_parts(const struct profile *profile)
{
	if (!has_mpi(profile))
		return NULL;

	scoped(freep) uint8_t *of_module = xcalloc(profile->modules.keys.len, 1);
	uint8_t *parts = xcalloc(profile->locations.keys.len + 1, 1);

	for (uint32_t i = 1; i < profile->modules.keys.len; i++)
		of_module[i] = (uint8_t)part_of_module(profile, i);
	for (uint32_t i = 0; i < profile->locations.keys.len; i++) {
		const struct profile_location *location = profile_location(profile, i);
		const char *name =
			profile_text(profile, profile_real_function(profile, location)->name);

		/* With no module, a name in brackets is a mark, such as that of a cut stack. */
		parts[i] = is_mpi_function(name) ? PART_MPI
			   : location->module    ? of_module[location->module]
			   : *name == '['        ? PART_UNSURE
						 : PART_OWN;
	}
	return parts;
}

enum mpi_part mpi_part_of(const uint8_t *parts, const struct profile_sample *sample)
{
	enum mpi_part part = PART_UNSURE;

	for (size_t i = 0; i < sample->depth && part != PART_MPI; i++)
		if (parts[sample->locations[i]] != PART_UNSURE)
			part = parts[sample->locations[i]];
	return part;
}
