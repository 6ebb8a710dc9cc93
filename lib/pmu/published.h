/* Which of the vendor tables' entries are for which PMU. */
#pragma once

#include "pmu/pmu.h"

/* The id of the PMU's processor, as in cpuid.h, or NULL if it is not known. */
const char *pmu_cpuid(const struct pmu *pmu);

/* The table of that processor, or NULL. */
const struct vendor_table *pmu_table(const struct pmu *pmu);

/* The VENDOR_SYSTEM table, if the PMU has an identifier by which to be found in it, or NULL. */
const struct vendor_table *pmu_system_table(const struct pmu *pmu);

/* Whether an entry of that table, with this `pmu` and `compat`, is for the PMU. */
bool pmu_is_unit(const struct pmu *pmu, const struct vendor_table *table, const char *unit,
		 const char *compat);

/* The tables' event of that name, in any letter case, or NULL. The PMU owns it. */
struct pmu_event *pmu_find_published(const struct pmu *pmu, const char *name);

/* For pmu.c. */
struct pmu_published *pmu_published_new(void);
void pmu_published_free(struct pmu_published *published);
