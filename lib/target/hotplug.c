#include "target/hotplug.h"

#include "base/mem.h"

#include <errno.h>
#include <linux/netlink.h>
#include <string.h>
#include <sys/socket.h>

int hotplug_open(void)
{
	const struct sockaddr_nl kernel = {.nl_family = AF_NETLINK, .nl_groups = 1};
	int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK,
			NETLINK_KOBJECT_UEVENT);

	if (fd >= 0 && bind(fd, (const struct sockaddr *)&kernel, sizeof(kernel)))
		closep(&fd);
	return fd;
}

bool hotplug_drain(int fd)
{
	for (bool seen = false;;) {
		/* Each starts with a string such as "offline@/devices/system/cpu/cpu2". */
		char head[64] = "";

		if (recv(fd, head, sizeof(head) - 1, 0) < 0)
			return seen || errno == ENOBUFS;
		seen |= strstr(head, "@/devices/system/cpu/") != NULL;
	}
}
