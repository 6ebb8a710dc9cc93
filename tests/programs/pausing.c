/* Pauses around in_child(), through the installed header. */
#include "tests/programs/scenario.h"

#include "agent/pmutool.h"

static void pauses(void)
{
	pmutool_resume();
	work(in_parent);
	pmutool_pause();
	pmutool_pause();
	pmutool_resume();
	work(in_child);
	pmutool_resume();
	work(afterwards);
}

RUN_SCENARIOS(SCENARIO(pauses))
