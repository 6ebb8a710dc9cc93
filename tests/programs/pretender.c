/*
 * pretender SECONDS: exports what CPython does, with a thread whose frames are nonsense. They point
 * to each other, to pages that cannot be read and to nowhere, and change all the time.
 */
#include "tests/programs/burn.h"

#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#ifndef PRETENDED
#define PRETENDED 0x030b00f0
#endif

enum {
	WORDS = 256
};

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
const unsigned long Py_Version = PRETENDED;
volatile uintptr_t _PyRuntime[8];
BURNER(_PyEval_EvalFrameDefault)
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
BURNER(PyEval_EvalFrameEx)

int main(int argc, char **argv)
{
	static volatile uintptr_t interpreter[8], thread[32], record[2], heap[WORDS + 32];
	static const char type_name[] = "code";
	const uintptr_t wall =
		(uintptr_t)mmap(NULL, 1 << 16, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	const double seconds = argc > 1 ? strtod(argv[1], NULL) : 1;

	/* Where 3.11 has them. */
	_PyRuntime[5] = (uintptr_t)interpreter;
	interpreter[2] = (uintptr_t)thread;
	thread[7] = (uintptr_t)record;
	thread[19] = pthread_self();
	record[1] = (uintptr_t)heap;
	srandom(1);
	while (cpu_below(seconds)) {
		for (int i = 0; i < WORDS; i++) {
			const uintptr_t choices[] = {wall, (uintptr_t)random() << 20,
						     (uintptr_t)type_name, (uintptr_t)type_name};
			const size_t choice = (size_t)random() % 12;

			heap[i] = choice < 4 ? choices[choice] : (uintptr_t)&heap[random() % WORDS];
		}
		_PyEval_EvalFrameDefault(100000);
	}
	puts("done");
	return 0;
}
