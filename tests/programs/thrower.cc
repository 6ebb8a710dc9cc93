// Fifty functions that call each other and throw. It prints how often each was called.
// It needs no C++ header, so that the guests' can be built without their C++ compiler.
#include <stdio.h>

enum {
	LEVELS = 50
};

static long calls[LEVELS], cleanups, caught;

struct Failure {
	int level;
};

struct Guard {
	~Guard();
};

__attribute__((noinline)) Guard::~Guard()
{
	cleanups++;
}

namespace parse
{
template <int N> __attribute__((noinline)) long level(unsigned int seed)
{
	const Guard guard;

	calls[N]++;
	seed = seed * 1103515245 + 12345;
	if (seed >> 27 == 0)
		throw Failure{N};
	if constexpr (N == 0) {
		return seed >> 20;
	} else if constexpr (N % 7) {
		return level<N - 1>(seed) + 1;
	} else {
		try {
			return level<N - 1>(seed) * 3 % 1000;
		} catch (const Failure &failure) {
			caught++;
			if (failure.level % 2)
				throw;
			return level<N / 2>(seed + 1);
		}
	}
}
} // namespace parse

int main()
{
	long sum = 0;

	for (unsigned int i = 0; i < 40; i++) {
		try {
			sum += parse::level<LEVELS - 1>(i * 2654435761U);
		} catch (const Failure &failure) {
			sum -= failure.level;
		}
	}
	printf("%ld %ld %ld\n", sum, caught, cleanups);
	for (int i = 0; i < LEVELS; i++)
		printf("level<%d> %ld\n", i, calls[i]);
}
