/* pmutool-guide(7), A HIGH CPI: adds up each column of a matrix. -DFIXED mends it. */
#include <stdio.h>

enum {
	N = 2048,
	STEPS = 40
};

static double matrix[N][N], sums[N];

__attribute__((noinline)) void fill(void)
{
	for (int row = 0; row < N; row++) {
		for (int column = 0; column < N; column++)
			matrix[row][column] = row + column;
	}
}

__attribute__((noinline)) void add_columns(void)
{
#ifdef FIXED
	for (int row = 0; row < N; row++) {
		for (int column = 0; column < N; column++)
			sums[column] += matrix[row][column];
	}
#else
	for (int column = 0; column < N; column++) {
		for (int row = 0; row < N; row++)
			sums[column] += matrix[row][column];
	}
#endif
}

int main(void)
{
	fill();
	for (int step = 0; step < STEPS; step++)
		add_columns();
	printf("%g\n", sums[N - 1] / N / STEPS);
	return 0;
}
