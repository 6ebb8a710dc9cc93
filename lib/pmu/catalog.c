#include "pmu/catalog.h"

struct catalog *catalog_new(const struct pmu_spec *model, const struct pmu_spec *const *known)
{
	struct catalog *catalog = xcalloc(1, sizeof(*catalog));

	catalog->model = model;
	catalog->known = known;
	return catalog;
}
