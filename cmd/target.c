#include "cmd/target.h"

#include "cmd/command.h"

enum {
	KEY_DESCENDANTS = 0x2900
};

static void add_tasks(struct target_request *request, const struct argp_state *state,
		      const char *text, bool whole_process)
{
	struct indexes ids = {0};

	option_ids(state, whole_process ? "-p" : "-t", text, 1, &ids);
	vec_each(id, &ids)
		vec_push(&request->tasks, {(pid_t)*id, whole_process});
	vec_free(&ids);
}

static bool names_a_process(const struct target_request *request)
{
	vec_each(task, &request->tasks) {
		if (task->whole_process)
			return true;
	}
	return false;
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct target_request *request = state->input;

	switch (key) {
	case 'a':
		request->all_cpus = true;
		return 0;
	case 'C':
		if (error_discard(cpuset_parse(arg, &request->cpus)) ||
		    cpuset_empty(&request->cpus))
			option_fail(state,
				    "-C takes a list of CPUs below %d, such as 0-3,8, not '%s'",
				    CPUSET_MAX, arg);
		request->has_cpus = true;
		return 0;
	case 'p':
	case 't':
		add_tasks(request, state, arg, key == 'p');
		return 0;
	case KEY_DESCENDANTS:
		request->descendants = true;
		return 0;
	case 'i':
		request->no_inherit = true;
		return 0;
	case ARGP_KEY_ARG:
		request->command = &state->argv[state->next - 1];
		state->next = state->argc;
		return 0;
	case ARGP_KEY_END:
		if (request->tasks.len && (request->all_cpus || request->has_cpus))
			option_fail(state,
				    "-p and -t follow tasks to any CPU: leave out -a and -C");
		if (request->descendants && !names_a_process(request))
			option_fail(state, "--descendants adds the children of a running process: "
					   "name it with -p; a command's are included anyway");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp target_argp = {
	.options =
		(const struct argp_option[]){
			{"all-cpus", 'a', NULL, 0, "On every CPU, whatever runs there", 0},
			{"cpu", 'C', "LIST", 0, "On these CPUs, such as 0-3,8", 0},
			{"pid", 'p', "PID", 0, "In running processes, such as 12,34", 0},
			{"tid", 't', "TID", 0, "In running threads", 0},
			{"descendants", KEY_DESCENDANTS, NULL, 0,
			 "Also in the children that -p has, and theirs", 0},
			{"no-inherit", 'i', NULL, 0, "Leave out new processes and threads", 0},
			{0}},
	.parser = parse,
};
