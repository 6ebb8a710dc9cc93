/* One file of a vendor table, or a line of a map, through to the encodings of its events. */
#include "tests/support/fuzz.h"

#include "pmu/cpuid.h"
#include "pmu/standin.h"
#include "pmu/terms.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	scoped(freep) char *text = xstrndup((const char *)data, size);
	scoped(vendor_table_freep) struct vendor_table *table =
		vendor_table_parse("x86/a.json", text);
	struct pmu *pmu =
		pmu_from_spec(&(struct pmu_spec){.name = "cpu", .formats = intel_core_formats});
	const struct vendor_range all = vendor_events(table, NULL);
	struct vendor_metrics metrics = {0};

	for (size_t i = all.first; i < all.end; i++) {
		const struct vendor_event entry = vendor_event_at(table, i);
		const struct vendor_range found = vendor_events(table, entry.name);
		scoped(pmu_event_free) struct pmu_event event = pmu_event_from_vendor(&entry);
		scoped(strings_free) struct strings missing = {0};

		if (i < found.first || i >= found.end || !entry.terms == !entry.problem)
			abort();
		error_discard(
			terms_encode_named(pmu, &event, (uint64_t[CONFIG_WORDS]){0}, &missing));
	}
	vendor_metrics(table, &metrics);
	vec_each(metric, &metrics) {
		if (!metric->formula == !metric->problem)
			abort();
	}
	vec_free(&metrics);
	pmu_free(pmu);
	cpuid_matches(text, "GenuineIntel-6-55-4");
	return 0;
}
