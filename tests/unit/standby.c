#include "count/standby.h"

#include "base/clock.h"
#include "tests/support/unit.h"

#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	SEVERAL_GRACES_MS = 200,
	AGES_MS = 30000,
};

static int acts[2];

/* It also ends our stop, if we are in one. */
static void act(void *arg)
{
	(void)arg;
	if (write(acts[1], "", 1) == 1)
		kill(getppid(), SIGCONT);
}

static void start(struct standby *standby)
{
	assert_int_equal(pipe(acts), 0);
	standby_start(standby, act, NULL);
}

static bool acts_within(int ms)
{
	return poll(&(struct pollfd){acts[0], .events = POLLIN}, 1, ms) == 1;
}

static void finish(struct standby *standby)
{
	standby_stop(standby);
	close(acts[0]);
	close(acts[1]);
}

TEST(long_work_is_no_stop_but_lateness_after_it_is)
{
	scoped(finish) struct standby standby = {0};

	start(&standby);
	standby_begin_work(&standby);
	standby_begin_work(&standby);
	standby_end_work(&standby);
	assert_false(acts_within(SEVERAL_GRACES_MS));
	standby_end_work(&standby);
	assert_true(acts_within(AGES_MS));
}

TEST(the_alarm_that_work_outlasted_is_forgotten)
{
	scoped(finish) struct standby standby = {0};

	start(&standby);
	standby_begin_work(&standby);
	assert_false(acts_within(SEVERAL_GRACES_MS));
	standby_defer(&standby, clock_ns(CLOCK_MONOTONIC) + AGES_MS * NS_PER_MS);
	standby_end_work(&standby);
	assert_false(acts_within(SEVERAL_GRACES_MS));
}

/* In a child, so that whoever started the test does not see it stop. */
TEST(a_stop_in_the_middle_of_work_is_one)
{
	const pid_t child = fork();
	int status = 0;

	if (!child) {
		struct standby standby = {0};

		start(&standby);
		standby_begin_work(&standby);
		raise(SIGSTOP);
		_exit(!acts_within(0));
	}
	for (int waited = 0; !waitpid(child, &status, WNOHANG); waited++) {
		if (waited == AGES_MS)
			kill(child, SIGKILL);
		poll(NULL, 0, 1);
	}
	assert_int_equal(status, 0);
}

RUN_TESTS(cmocka_unit_test(long_work_is_no_stop_but_lateness_after_it_is),
	  cmocka_unit_test(the_alarm_that_work_outlasted_is_forgotten),
	  cmocka_unit_test(a_stop_in_the_middle_of_work_is_one))
