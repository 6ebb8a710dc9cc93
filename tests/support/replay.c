/* Stands in for libFuzzer's main(): gives a fuzz target each file that is named, once. */
#include "base/file.h"
#include "tests/support/fuzz.h"

#include <stdio.h>

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		scoped(bytes_free) struct bytes seed = {0};

		if (error_discard(file_read(argv[i], 1 << 20, &seed))) {
			fprintf(stderr, "cannot read %s\n", argv[i]);
			return 1;
		}

		/* With no byte to spare, so that a read past the end is found. */
		scoped(freep) uint8_t *data = xmemdup(seed.at, seed.len);

		LLVMFuzzerTestOneInput(data, seed.len);
	}
	return 0;
}
