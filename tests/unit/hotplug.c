#include "target/hotplug.h"

#include "tests/support/unit.h"

#include <sys/socket.h>
#include <unistd.h>

static void announce(int fd, const char *text)
{
	assert_int_equal(send(fd, text, strlen(text) + 1, 0), strlen(text) + 1);
}

TEST(only_cpus_are_news)
{
	int ends[2];

	assert_int_equal(socketpair(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0, ends), 0);
	announce(ends[1],
		 "add@/devices/platform/a/path/that/is/much/longer/than/what/is/read/of/it");
	assert_false(hotplug_drain(ends[0]));
	announce(ends[1], "offline@/devices/system/cpu/cpu2");
	announce(ends[1], "remove@/devices/virtual/msr/msr2");
	assert_true(hotplug_drain(ends[0]));
	assert_false(hotplug_drain(ends[0]));
	close(ends[0]);
	close(ends[1]);
}

RUN_TESTS(cmocka_unit_test(only_cpus_are_news))
