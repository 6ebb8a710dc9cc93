/*
 * Probing, against a made-up kernel: this file's perf_open() and ioctl() take the place of the
 * real ones. A group's leader is a memfd that holds what a read of it would give.
 */
#include "base/sysroot.h"
#include "perf/perf.h"
#include "tests/support/planned.h"
#include "tests/support/tree.h"
#include "tests/support/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#define DEVICES "sys/bus/event_source/devices/"

enum {
	UNKNOWN = 0xbad,
	HELD = 0x4d0,    /* needs what another program has pinned */
	FOLLOWER = 0xf0, /* cannot lead */
	OWNER = 2,
};

static struct kernel {
	size_t checked, free; /* counters that open allows, and that a run finds */
	bool unprivileged;
	int broken; /* an errno for every open */
	size_t opens, pinned_cpu_wide, members;
	bool held;
	int leader; /* of the latest group, or 0 */
	char *tree;
} kernel;

static int refusal_of(const struct perf_event_attr *attr, struct perf_site site, int leader)
{
	if (kernel.broken)
		return kernel.broken;
	if (kernel.unprivileged && (site.pid < 0 || !attr->exclude_kernel))
		return EACCES;
	if ((uint16_t)attr->config == UNKNOWN)
		return ENOENT;
	if (leader < 0)
		return attr->config == FOLLOWER ? EINVAL : 0;
	return kernel.members == kernel.checked ? EINVAL : 0;
}

int perf_open(const union event_attr *attr, struct perf_site site, int leader)
{
	kernel.opens++;
	errno = refusal_of(&attr->attr, site, leader);
	if (errno)
		return -1;
	assert_int_equal(attr->attr.disabled, leader < 0);
	if (attr->attr.type == 20)
		assert_int_equal(site.cpu, OWNER);
	else
		kernel.pinned_cpu_wide += attr->attr.pinned && site.pid < 0;
	/* The probe's anchor is opened while a group is, and is no part of it. */
	if (leader < 0 && kernel.leader && fcntl(kernel.leader, F_GETFD) >= 0)
		return memfd_create("anchor", MFD_CLOEXEC);

	const int fd = memfd_create("event", MFD_CLOEXEC);

	if (leader < 0) {
		kernel.members = kernel.held = 0;
		kernel.leader = fd;
	}
	kernel.members++;
	kernel.held |= attr->attr.config == HELD;
	return fd;
}

int ioctl(int fd, unsigned long request, ...)
{
	const uint64_t reading[] = {0, 1};

	assert_int_equal(request, PERF_EVENT_IOC_ENABLE);
	if (kernel.members <= kernel.free && !kernel.held)
		assert_int_equal(pwrite(fd, reading, sizeof(reading), 0), sizeof(reading));
	return 0;
}

struct error *perf_explain(int errnum, const struct event *event, const union event_attr *attr,
			   struct perf_site site)
{
	(void)attr, (void)site;
	return error_new(errnum == EACCES ? ERROR_PERMISSION : ERROR_UNSUPPORTED, "%s: %s",
			 event->name, strerror(errnum));
}

bool perf_wants_user_only(int errnum, const struct event *event, struct perf_site site)
{
	return errnum == EACCES && site.pid == 0 && !event->modifiers.kernel;
}

static int boot(void **state)
{
	(void)state;
	kernel = (struct kernel){.checked = 4, .free = 4, .tree = tree_new()};
	tree_write(kernel.tree, "sys/devices/system/cpu/online", "0-3");
	tree_write(kernel.tree, "sys/devices/system/cpu/present", "0-3");
	tree_write(kernel.tree, "sys/devices/system/cpu/possible", "0-3");
	tree_write(kernel.tree, DEVICES "cpu/type", "4");
	tree_write(kernel.tree, DEVICES "cpu/format/event", "config:0-15");
	tree_write(kernel.tree, DEVICES "l2cache_0/type", "20");
	tree_write(kernel.tree, DEVICES "l2cache_0/cpumask", "2");
	tree_write(kernel.tree, DEVICES "l2cache_0/format/l2_code", "config:4-11");
	tree_write(kernel.tree, DEVICES "l2cache_0/format/l2_group", "config:0-3");
	sysroot_set(kernel.tree);
	return 0;
}

static int halt(void **state)
{
	(void)state;
	tree_remove(&kernel.tree);
	return 0;
}

static const struct schedule_request cpus = {.ask_kernel = true, .explain = true};
static const struct schedule_request command = {SCOPE_COMMAND, .ask_kernel = true};

static struct planned plan(const char *events, struct schedule_request target,
			   enum schedule_method method, const char *shares)
{
	struct planned planned = {0};
	const int next_fd = dup(0);

	close(next_fd);
	assert_ok(planned_make(&planned, "", events, target));
	assert_int_equal(planned.schedule.pmus.at[0].method, method);
	assert_text(planned_shares(&planned), shares);
	assert_int_equal(kernel.pinned_cpu_wide, 0);
	assert_int_equal(dup(0), next_fd);
	close(next_fd);
	return planned;
}

#define PLAN(name, ...) \
	scoped(planned_free) __attribute__((unused)) struct planned name = plan(__VA_ARGS__)

TEST(nothing_is_opened_where_nothing_can_conflict)
{
	PLAN(one, "cycles,cycles,task-clock,cs", command, SCHEDULE_MODEL, "100 100 100 100");

	assert_int_equal(kernel.opens, 0);
}

TEST(a_list_that_fits_costs_one_trial)
{
	PLAN(fits, "r1,r2,r3,r4", command, SCHEDULE_PROBE, "100 100 100 100");

	assert_text(planned_groups(&fits), "0,1,2,3");
	assert_int_equal(kernel.opens, 4 + 1);
}

TEST(counters_are_shared_evenly)
{
	PLAN(five, "r1,r2,r3,r4,r5", cpus, SCHEDULE_PROBE, "80 80 80 80 80");

	assert_int_equal(five.schedule.pmus.at[0].lower_bound, 2);
	assert_string_equal(five.schedule.pmus.at[0].conflicts.at[0].resource,
			    "5 events, room for 4");
}

TEST(a_watchdogs_counter_shrinks_the_plan)
{
	kernel.free = 3;

	PLAN(wide, "r1,r2,r3,r4", cpus, SCHEDULE_PROBE, "75 75 75 75");
	PLAN(pinned, "r1:D,r2,r3,r4,r5", command, SCHEDULE_PROBE, "100 50 50 50 50");

	assert_fails(planned_make(&wide, "", "{r1,r2,r3,r4}", command),
		     "r1, r2, r3 and r4 cannot count together: 4 events, room for 3");
}

TEST(an_event_that_cannot_count_spoils_nothing)
{
	PLAN(mixed, "r1,{rbad,r2,cs},r4d0,r3", command, SCHEDULE_PROBE, "100 0 100 100 0 100");

	assert_text(planned_groups(&mixed), "2,0,5,3 1");
	assert_non_null(strstr(mixed.schedule.events.at[4].reason, "never runs"));
}

TEST(a_group_keeps_its_leader)
{
	PLAN(led, "r1,{r2,rf0}", command, SCHEDULE_PROBE, "100 100 100");

	assert_text(planned_groups(&led), "1,2,0");
}

TEST(an_ordinary_user_probes_user_space_in_this_task)
{
	kernel.unprivileged = true;

	PLAN(user, "r1,r2,r3,r4,r5,r6:k", cpus, SCHEDULE_PROBE, "80 80 80 80 80 0");
}

TEST(with_no_answers_no_fit_is_claimed)
{
	const int failures[] = {EACCES, EMFILE};

	for (size_t i = 0; i < ARRAY_LEN(failures); i++) {
		kernel.broken = failures[i];

		PLAN(blind, "{r1,r2},r3", cpus, SCHEDULE_UNKNOWN, "100 100 100");

		assert_int_equal(blind.schedule.pmus.at[0].buckets.len, 0);
		assert_non_null(
			strstr(blind.schedule.pmus.at[0].unknown->message, strerror(failures[i])));
		assert_text(planned_groups(&blind), "0,1 2");
	}
}

#define THREE_L2 "l2cache_0/config=0x400/,l2cache_0/config=0x401/,l2cache_0/config=0x402/"

TEST(a_model_is_checked_before_it_is_trusted)
{
	PLAN(right, THREE_L2, command, SCHEDULE_MODEL, "100 100 100");
	PLAN(held, THREE_L2 ",l2cache_0/config=0x4d0/", command, SCHEDULE_MODEL, "100 100 100 0");

	kernel.free = 2;

	PLAN(fewer, THREE_L2, command, SCHEDULE_PROBE, "67 67 67");

	assert_int_equal(fewer.schedule.warnings.len, 1);
	kernel.unprivileged = true;

	PLAN(unchecked, THREE_L2, command, SCHEDULE_MODEL, "100 100 100");
}

TEST(an_uncore_pmu_with_no_online_owner_is_not_touched)
{
	tree_write(kernel.tree, "sys/devices/system/cpu/online", "0-1");

	PLAN(offline, THREE_L2, command, SCHEDULE_MODEL, "100 100 100");

	assert_int_equal(kernel.opens, 0);
}

TEST(each_kind_of_core_is_planned_apart)
{
	cpu_set_t before, after;
	scoped(freep) char *here = xasprintf("%d", sched_getcpu());
	scoped(freep) char *type = sysroot_path("/" DEVICES "cpu/type");

	assert_int_equal(unlink(type), 0);
	tree_write(kernel.tree, DEVICES "cpu_core/type", "4");
	tree_write(kernel.tree, DEVICES "cpu_core/cpus", here);
	tree_write(kernel.tree, DEVICES "cpu_atom/type", "10");
	tree_write(kernel.tree, DEVICES "cpu_atom/cpus", "8000");
	assert_int_equal(sched_getaffinity(0, sizeof(before), &before), 0);

	PLAN(hybrid, "cycles,instructions", command, SCHEDULE_PROBE, "100 100 100 100");

	assert_text(planned_groups(&hybrid), "0,2 1,3");
	assert_int_equal(sched_getaffinity(0, sizeof(after), &after), 0);
	assert_true(CPU_EQUAL(&before, &after));
}

static size_t opens_for(size_t count, size_t groups)
{
	scoped(strings_free) struct strings names = {0};
	scoped(planned_free) struct planned planned = {0};

	for (size_t i = 0; i < count; i++)
		strings_add(&names, "r%zx", 0x1000 + i);

	scoped(freep) char *events = strings_join(&names, ",");

	kernel.opens = 0;
	assert_ok(planned_make(&planned, "", events, command));
	assert_int_equal(planned.schedule.groups.len, groups);
	return kernel.opens;
}

TEST(opens_grow_linearly_with_the_list)
{
	assert_true(opens_for(400, 100) < 5 * opens_for(100, 25));
	kernel.checked = kernel.free = SIZE_MAX;
	assert_true(opens_for(400, 400) < 1000);
}

#define BOOTED(test) cmocka_unit_test_setup_teardown(test, boot, halt)

RUN_TESTS(BOOTED(nothing_is_opened_where_nothing_can_conflict),
	  BOOTED(a_list_that_fits_costs_one_trial), BOOTED(counters_are_shared_evenly),
	  BOOTED(a_watchdogs_counter_shrinks_the_plan),
	  BOOTED(an_event_that_cannot_count_spoils_nothing), BOOTED(a_group_keeps_its_leader),
	  BOOTED(an_ordinary_user_probes_user_space_in_this_task),
	  BOOTED(with_no_answers_no_fit_is_claimed),
	  BOOTED(a_model_is_checked_before_it_is_trusted),
	  BOOTED(an_uncore_pmu_with_no_online_owner_is_not_touched),
	  BOOTED(each_kind_of_core_is_planned_apart), BOOTED(opens_grow_linearly_with_the_list))
