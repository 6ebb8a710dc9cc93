/* Defining the kernel's probes. */
#include "function/probe_events.h"
#include "tests/support/unit.h"

#include <errno.h>
#include <sys/epoll.h>

/* Any write to an epoll descriptor gives EINVAL, as ours to uprobe_events does before Linux 5.4. */
TEST(a_definition_that_is_not_understood_is_no_refusal_of_an_instruction)
{
	scoped(probe_events_close) struct probe_events events = {-1, .list = epoll_create1(0)};
	struct probe_event event;
	const int errnum = probe_events_add(&events, &(struct probe_place){0}, 1, 0, 0, &event);

	assert_int_equal(errnum, ENOSYS);
	assert_false(probe_is_refusal(errnum));
}

RUN_TESTS(cmocka_unit_test(a_definition_that_is_not_understood_is_no_refusal_of_an_instruction))
