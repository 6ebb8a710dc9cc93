/* pmutool-guide(7), AN OPENMP KERNEL: moves particles along a line. -DFIXED mends it. */
#include <pmutool.h>

#include <stdio.h>

enum {
	N = 10000000,
	STEPS = 20
};

static double place[N], speed[N];

/* Each particle costs 5 FLOPs. */
static void move(double dt)
{
#ifdef FIXED
#pragma omp parallel for simd
	for (int i = 0; i < N; i++) {
		speed[i] = (speed[i] - dt * place[i]) * 0.99;
		place[i] += dt * speed[i];
	}
#else
#pragma omp parallel for simd
	for (int i = 0; i < N; i++)
		speed[i] -= dt * place[i];
#pragma omp parallel for simd
	for (int i = 0; i < N; i++)
		speed[i] *= 0.99;
#pragma omp parallel for simd
	for (int i = 0; i < N; i++)
		place[i] += dt * speed[i];
#endif
}

int main(void)
{
#pragma omp parallel for
	for (int i = 0; i < N; i++)
		place[i] = speed[i] = i;
	for (int step = 0; step < STEPS; step++) {
		pmutool_region_begin("move");
		move(0.01);
		pmutool_region_end("move");
	}
	printf("%g\n", place[N - 1]);
	return 0;
}
