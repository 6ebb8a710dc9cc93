/* A sound index with bytes changed: each three of the input are an offset and a value. */
#include "tests/support/fuzz.h"

#include "pmu/vendor_json.h"

#include <string.h>

static void read_all(const struct vendor_index *index, enum vendor_kind kind)
{
	for (size_t i = 0; i < index->counts[kind]; i++) {
		struct vendor_event widest;

		vendor_index_get(index, kind, i, &widest);

		const struct vendor_range found =
			vendor_index_find(index, kind, widest.folder ?: "", widest.name);

		if (found.first > index->counts[kind] || found.end > index->counts[kind])
			abort();
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct bytes sound;
	struct vendor_index index;

	if (!sound.at && error_discard(vendor_compile_all("tests/fixtures/tables", &sound)))
		abort();

	/* A byte left over cuts that many off the end. */
	const size_t len = sound.len - (size % 3 ? data[size - 1] : 0);
	scoped(freep) uint8_t *bytes = xmemdup(sound.at, len);

	for (size_t i = 0; i + 2 < size; i += 3)
		bytes[(data[i] | (size_t)data[i + 1] << 8) % len] = data[i + 2];
	if (error_discard(vendor_index_open("index", bytes, len, &index)))
		return 0;
	for (enum vendor_kind kind = 0; kind < VENDOR_KINDS; kind++)
		read_all(&index, kind);
	return 0;
}
