/* Prometheus's text exposition format. */
#pragma once

#include "base/intern.h"

/* The samples of one metric name, which must stand together. */
struct prometheus_family {
	FILE *out;
	const char *name, *type, *help;
	struct intern seen;
};

/* One whose value is NULL or empty is left out. */
struct prometheus_label {
	const char *name, *value;
};

/* A repeat of earlier labels is dropped, since a scraper would reject the whole file for it. */
void prometheus_sample(struct prometheus_family *family, const struct prometheus_label *labels,
		       size_t count, double value);
void prometheus_family_free(struct prometheus_family *family);
