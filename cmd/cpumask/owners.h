/* Some PMUs' domains at one moment, and their two renderings. */
#pragma once

#include "pmu/catalog.h"
#include "pmu/topology.h"
#include "render/json.h"

struct pmu_owners {
	const struct pmu *pmu;
	struct domains domains;
};

struct owners {
	VEC(struct pmu_owners);
	struct topology topology;
};

struct error *owners_read(const struct pmu_list *pmus, struct owners *owners);
void owners_free(struct owners *owners);

void owners_print(const struct owners *owners, FILE *out);
/* The caller frees the document. */
json *owners_json(const struct owners *owners);

/* Prints the owners, and then each change, until SIGINT or SIGTERM. */
struct error *owners_watch(const struct pmu_list *pmus, bool as_json);
