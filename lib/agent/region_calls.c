/* The ways in which a program reaches its regions: see the end of pmutool.h. */
#include "agent/region.h"

#include <string.h>
#include <sys/syscall.h>

struct pmutool_agent_calls region_calls = {region_begin, region_end, agent_pause};

size_t pmutool_agent_find(int key __attribute__((unused)), char *answer, size_t size)
{
	agent_start();
	if (agent.trigger)
		memcpy(answer, &region_calls,
		       size < sizeof(region_calls) ? size : sizeof(region_calls));
	return 0;
}

/* libc's confstr() under another name. A sanitizer asks before it is safe to call dlsym(). */
size_t __confstr_chk(int name, char *buffer, size_t size, size_t room);

EXPORTED size_t confstr(int name, char *buf, size_t len)
{
	return name == PMUTOOL_AGENT_KEY ? pmutool_agent_find(name, buf, len)
					 : __confstr_chk(name, buf, len, len);
}

/* The header's four calls as symbols, for other languages to find with dlsym(). */
EXPORTED void exported_begin(const char *name) __asm__("pmutool_region_begin");
EXPORTED void exported_end(const char *name) __asm__("pmutool_region_end");
EXPORTED void exported_pause(void) __asm__("pmutool_pause");
EXPORTED void exported_resume(void) __asm__("pmutool_resume");

void exported_begin(const char *name)
{
	region_calls.region_begin(name ?: "");
}

void exported_end(const char *name)
{
	region_calls.region_end(name ?: "");
}

void exported_pause(void)
{
	agent_pause(1);
}

void exported_resume(void)
{
	agent_pause(-1);
}

/* A library's destructor runs after the program's own, and after those that atexit() was given. */
__attribute__((destructor)) static void at_exit(void)
{
	modules_at_exit();
	thread_settle();
#ifdef __powerpc64__
	if (ebb_finish_after_destructors())
		return;
#endif
	region_finish_process(false);
}

/* Shells and forked children end this way. */
EXPORTED void _exit(int status)
{
	region_finish_process(false);
	thread_settle();
	for (;;)
		syscall(SYS_exit_group, status);
}

EXPORTED void _Exit(int status)
{
	_exit(status);
}
