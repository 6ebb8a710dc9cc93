/* The launcher's side of agent/patch_protocol.h: it answers the agents' requests. */
#pragma once

#include "function/names.h"
#include "launch/rings.h"

/* It lasts for all the rounds of a measurement, and so do the files that it has read. */
struct patch_server;

struct error *patch_server_new(struct function_names *names, struct patch_server **server);
void patch_server_free(struct patch_server *server);

/* Before the command starts. An agent that asks from now on waits for its answer. */
struct error *patch_server_open(struct patch_server *server, struct rings *rings);
/* After the command has been forked. The descriptor can be read whenever an agent has asked. */
struct error *patch_server_listen(struct patch_server *server, int *fd);
/* Answers all that have asked. What they could not be given is added to `warnings`. */
void patch_server_answer(struct patch_server *server, struct strings *warnings);
/* Before the rings are closed. It need not be open. */
void patch_server_close(struct patch_server *server);
