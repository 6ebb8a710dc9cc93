/* A shared library that calls back into calls.c. */
#include "tests/programs/calls.h"

WHOLE void library_leaf(void)
{
	churn(300);
}

WHOLE void library_call(void (*callback)(void))
{
	library_leaf();
	callback();
	churn(5);
}
