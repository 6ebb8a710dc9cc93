/* Functions that take and give values in every kind of register, and on the stack. */
#include "tests/programs/burn.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/auxv.h>

typedef double vector __attribute__((vector_size(16)));

struct two {
	long whole;
	double part;
};

DISTINCT static struct two many_arguments(long a, long b, long c, long d, long e, long f, long g,
					  long h, long i, long j, double k, vector l, long double m,
					  vector n)
{
	return (struct two){a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i +
				    10 * j,
			    k + 2 * l[0] + 3 * l[1] + (double)m + 5 * n[0] + 6 * n[1]};
}

DISTINCT static long double sum_list(int count, ...)
{
	long double sum = 0;
	va_list list;

	va_start(list, count);
	while (count--)
		sum = 2 * sum + va_arg(list, double);
	va_end(list);
	return sum;
}

/* The compiler knows which registers it spares, and keeps the caller's values in them. */
__attribute__((noinline)) static long spares_registers(long number)
{
	return number ^ 5;
}

#ifdef __x86_64__
typedef double wide_vector __attribute__((vector_size(32)));

DISTINCT __attribute__((target("avx"))) static wide_vector add_wide(wide_vector a, wide_vector b)
{
	return a + b;
}

__attribute__((target("avx"))) static double use_wide(void)
{
	return add_wide((wide_vector){1, 2, 3, 4}, (wide_vector){5, 6, 7, 8})[3];
}
#elif defined(__aarch64__)
/* Its callee gets a whole SVE vector and a predicate. Gives the sum of 1, 2, 3 and 4, and 2 more.
 */
long use_wide(void);
__asm__(".arch_extension sve\n"
	".type add_wide, %function\n"
	"add_wide: uaddv d0, p1, z7.d; fmov x0, d0; ret\n"
	".size add_wide, . - add_wide\n"
	"use_wide: mov x9, x30; index z7.d, 1, 1; ptrue p1.d, vl4; bl add_wide; add x0, x0, 2; ret "
	"x9");
#endif

int main(int argc, char **argv __attribute__((unused)))
{
	const long n = argc;
	long a = n, b = 2 * n, c = 3 * n, d = 4 * n, e = 5 * n, f = 6 * n;
	double x = (double)n, y = x / 3;

	errno = EDOM;
	for (int i = 0; i < 3; i++) {
		const struct two both = many_arguments(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 0.5,
						       (vector){1, 2}, 0.25L, (vector){3, 4});

		printf("%ld %g %Lg\n", both.whole, both.part,
		       sum_list(10, 1., 2., 3., 4., 5., 6., 7., 8., 9., 10.));
#ifdef __x86_64__
		printf("%g\n", __builtin_cpu_supports("avx") ? use_wide() : 12);
#elif defined(__aarch64__)
		printf("%ld\n", getauxval(AT_HWCAP) & HWCAP_SVE ? use_wide() : 12);
#endif
	}
	for (long i = 0; i < 100 * n; i++) {
		a += spares_registers(f), b += a, c ^= b, d += c, e ^= d, f += e & 0xff;
		a &= 0xffff, x += y, y = x / 7;
	}
	printf("%ld %ld %ld %ld %ld %ld %g %g %d\n", a, b, c, d, e, f, x, y, errno == EDOM);
}
