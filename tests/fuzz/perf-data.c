/* A perf.data file or stream. */
#include "tests/support/fuzz.h"

#include "base/sysroot.h"
#include "format/input.h"
#include "tests/support/every_form.h"

#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct perf_data_request request = {.keep_times = size % 2};
	scoped(profile_freep) struct profile *profile = NULL;
	struct perf_data_start start;

	if (size <= sizeof(start))
		return 0;
	memcpy(&start, data, sizeof(start));

	scoped(fclosep) FILE *in = mem_check(fmemopen((void *)data, size, "r"));

	/* Reading this machine's kernel symbols would take most of the time. */
	sysroot_set("/nonexistent");
	if (fseek(in, sizeof(start), SEEK_SET))
		abort();
	if (!error_discard(perf_data_read(&start, in, geteuid(), 0, &request, &profile)))
		every_form(profile, 0, size / 8);
	return 0;
}
