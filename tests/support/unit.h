/* cmocka, and what most unit tests need beside it. */
#pragma once

#include "base/error.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

#define RUN_TESTS(...) \
	int main(void) \
	{ \
		const struct CMUnitTest tests[] = {__VA_ARGS__}; \
		return cmocka_run_group_tests(tests, NULL, NULL); \
	}

/* cmocka's skip() takes no cause, so tests/run reads it from this line. See tests/skips. */
#define skip_because(cause) \
	do { \
		print_message("# cause: %s\n", cause); \
		skip(); \
	} while (0)

#define assert_ok(call) \
	do { \
		scoped(error_freep) struct error *got_ = (call); \
		if (got_) \
			fail_msg("unexpected error: %s", got_->message); \
	} while (0)

/* The call must fail, with `part` in its message or its hint. */
#define assert_fails(call, part) \
	do { \
		scoped(error_freep) struct error *got_ = (call); \
		if (!got_) \
			fail_msg("no error; expected '%s'", part); \
		else if (!strstr(got_->message, part) && \
			 !(got_->hint && strstr(got_->hint, part))) \
			fail_msg("no '%s' in: %s (%s)", part, got_->message, got_->hint ?: ""); \
	} while (0)

/* Compares an allocated string, and frees it. */
#define assert_text(call, expected) \
	do { \
		scoped(freep) char *text_ = (call); \
		assert_string_equal(text_, expected); \
	} while (0)
