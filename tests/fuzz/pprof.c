/* Whatever is read must render in every form, and be read back with the same totals. */
#include "tests/support/fuzz.h"

#include "profile/pprof.h"
#include "profile/thin.h"
#include "render/profile.h"

#include <string.h>

static void render(const struct profile *profile, size_t choice)
{
	const struct profile_style style = {.sort = choice % (BY_PROCESS + 1),
					    .tree = choice / 5 % (TREE_CALLEES + 1),
					    .inlined = choice / 15 % 2};
	scoped(fclosep) FILE *out = mem_check(fopen("/dev/null", "w"));

	error_free(profile_print_text(profile, &style, out));
	profile_print_json(profile, &style, out);
	profile_print_folded(profile, &style, out);
	profile_print_flame(profile, &style, out);
}

static void round_trip(const struct profile *profile)
{
	scoped(profile_freep) struct profile *again = profile_new();
	scoped(freep) char *bytes = NULL;
	size_t size = 0;
	FILE *out = mem_check(open_memstream(&bytes, &size));

	pprof_write(profile, out);
	if (fclose(out) || error_discard(pprof_parse(bytes, size, "copy", again)) ||
	    memcmp(profile->totals, again->totals, sizeof(again->totals)) != 0)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	scoped(profile_freep) struct profile *profile = profile_new();

	if (error_discard(pprof_parse(data, size, "input", profile)))
		return 0;
	render(profile, size);
	round_trip(profile);
	if (size % 2 ? thin_stacks(profile) : thin_labels(profile))
		round_trip(profile);
	if (profile->compared)
		return 0;
	profile_make_base(profile);
	if (!error_discard(pprof_parse(data, size, "input", profile)))
		render(profile, size);
	return 0;
}
