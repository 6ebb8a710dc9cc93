/* Event lists, against the Centriq's PMUs. */
#include "tests/support/fuzz.h"

#include "arch/models.h"
#include "base/sysroot.h"
#include "pmu/parse.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct catalog *catalog;
	scoped(freep) char *text = xstrndup((const char *)data, size);
	scoped(event_list_free) struct event_list list = {0};

	if (!catalog) {
		sysroot_set("tests/fixtures/centriq");
		catalog = catalog_new(NULL, model_specs);
	}
	/* That would name a file of the machine that we run on. */
	if (*text == '@' || error_discard(events_parse_text(catalog, text, &list)))
		return 0;
	vec_each(event, &list) {
		scoped(event_free) struct event copy = event_copy(event);

		free(event_perf_spelling(event));
		if (!event_same(event, &copy))
			abort();
		event_make_user_only(&copy);
	}
	return 0;
}
