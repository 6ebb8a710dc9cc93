/*
 * An example of regions: the first pass over a matrix pays for its pages, and a pass by columns
 * takes longer than one by rows.
 *
 *	cc -O2 -o matrix matrix.c
 *	pmutool stat --regions ./matrix
 */
#include <pmutool.h>

#include <stdio.h>

#define N 2048

static double matrix[N][N];

static double sum(const char *name, int by_rows)
{
	double total = 0;

	pmutool_region_begin(name);
	for (int i = 0; i < N; i++) {
		for (int j = 0; j < N; j++)
			total += by_rows ? matrix[i][j] : matrix[j][i];
	}
	pmutool_region_end(name);
	return total;
}

int main(void)
{
	double total = 0;

	for (int step = 0; step < 5; step++) {
		pmutool_region_begin("step");
		pmutool_region_begin("fill");
		for (int i = 0; i < N; i++) {
			for (int j = 0; j < N; j++)
				matrix[i][j] = i + j + step;
		}
		pmutool_region_end("fill");
		total += sum("by rows", 1) + sum("by columns", 0);
		pmutool_region_end("step");
	}
	printf("%g\n", total);
	return 0;
}
