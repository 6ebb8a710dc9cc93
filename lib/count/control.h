/* perf's --control: commands that another program sends during the run. Private to this folder. */
#pragma once

#include "base/error.h"

/* Each is a descriptor's number, or with `fifos` a path. `acks` may be NULL. */
struct control_request {
	char *commands, *acks;
	bool fifos;
};

enum control_command {
	CONTROL_NONE, /* no whole line has come yet */
	CONTROL_ENABLE,
	CONTROL_DISABLE,
	CONTROL_STOP,
	CONTROL_PING,
	CONTROL_UNKNOWN,
};

/* A zeroed one is closed. */
struct control {
	bool is_open;
	int commands, acks; /* or -1, as the first is once its writers have gone */
	char line[64];      /* the latest command, or as much of it as fits */
	size_t length;
};

/* Reads "fd:N[,N]" or "fifo:PATH[,PATH]". False if it is neither. */
bool control_request_parse(struct control_request *request, const char *text);
void control_request_free(struct control_request *request);

/* Leaves it closed if nothing was asked for. Close it whether or not this succeeds. */
struct error *control_open(struct control *control, const struct control_request *request);
/* Never waits. */
enum control_command control_next(struct control *control);
/* Tells the sender that its command has taken effect. Never waits. */
void control_acknowledge(const struct control *control);
void control_close(struct control *control);
