/* Whatever is read must render in every form, and be read back with the same totals. */
#include "tests/support/fuzz.h"

#include "tests/support/every_form.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	scoped(profile_freep) struct profile *profile = profile_new();

	if (error_discard(pprof_parse(data, size, "input", profile)))
		return 0;
	every_form(profile, 0, size);
	if (size % 2 ? profile_thin_stacks(profile) : profile_drop_labels(profile))
		every_form(profile, 0, size);
	if (profile->negatives)
		return 0;
	profile_next_run(profile);
	if (!error_discard(pprof_parse(data, size, "input", profile)))
		every_form(profile, 1, size);
	return 0;
}
