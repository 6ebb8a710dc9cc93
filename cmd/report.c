/* pmutool report: shows, merges and compares saved profiles. */
#include "cmd/command.h"

#include "base/text.h"
#include "cmd/view.h"
#include "profile/pprof.h"

#include <unistd.h>

enum {
	KEY_DIFF = 0x100
};

struct report {
	struct view view;
	struct strings files;
	bool diff;
};

static const struct argp_option options[] = {
	{"diff", KEY_DIFF, NULL, 0, "Show what changed from the first FILE to the second", 0},
	{0},
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct report *report = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &report->view;
		break;
	case KEY_DIFF:
		report->diff = true;
		break;
	case ARGP_KEY_ARG:
		strings_add(&report->files, "%s", text_equal(arg, "-") ? "/dev/stdin" : arg);
		break;
	case ARGP_KEY_SUCCESS:
		if (!report->files.len)
			option_fail(
				state,
				"name a profile, such as 'pmutool ebb-run -o NAME.pb.gz' saves");
		if (report->diff && report->files.len != 2)
			option_fail(state, "--diff takes two files, before and after, not %zu",
				    report->files.len);
		if (report->diff && report->view.format == FORMAT_PPROF)
			option_fail(
				state,
				"a difference cannot be saved as pprof: choose another --format");
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static const struct argp report_argp = {
	.options = options,
	.parser = parse,
	.args_doc = "FILE...\n--diff BEFORE AFTER",
	.doc = "Show saved pprof profiles, merged into one.\v"
	       "Examples:\n"
	       "  pmutool report app.pb.gz --source solve\n"
	       "  pmutool report prof.*.pb.gz -o all.svg\n"
	       "  pmutool report --diff old.pb.gz new.pb.gz",
	.children = (const struct argp_child[]){{&view_argp, 0, NULL, 0},
						{&sysroot_argp, 0, NULL, 0},
						{0}},
};

static struct error *show(struct report *report)
{
	scoped(profile_freep) struct profile *profile = profile_new();

	TRY(view_open(&report->view, getpid(), stdout));
	for (size_t i = 0; i < report->files.len; i++) {
		if (report->diff && i)
			profile_make_base(profile);
		view_progress(&report->view, report->files.at[i], i, report->files.len);
		TRY(pprof_read(report->files.at[i], profile));
	}
	return view_write(&report->view, profile);
}

static int run(int argc, char **argv)
{
	struct report report = {0};

	command_parse(&report_argp, argc, argv, &report);

	struct error *error = show(&report);

	view_close(&report.view);
	strings_free(&report.files);
	return command_status(error);
}

const struct command report_command = {
	.name = "report",
	.summary = "Show, merge or compare saved profiles",
	.argp = &report_argp,
	.failure_status = STATUS_ERROR,
	.run = run,
};
