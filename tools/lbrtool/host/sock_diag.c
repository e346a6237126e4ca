// SPDX-License-Identifier: GPL-2.0
#include <sched.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>
#include <linux/in.h>
#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <linux/unix_diag.h>

#include "host/proc.h"
#include "host/sock_diag.h"
#include "util/error.h"
#include "util/file.h"

#define STATE_ESTABLISHED	1
#define STATE_CLOSE_WAIT	8
#define REPLY_SIZE		(32 * 1024)

/* A netlink socket answers for the namespace that it was made in. */
static int open_netlink(pid_t tid)
{
	int home, theirs, fd = -1;

	if (proc_namespace(tid, "net") == proc_namespace(getpid(), "net"))
		return socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
	home = file_open(O_RDONLY, "/proc/thread-self/ns/net");
	theirs = file_open(O_RDONLY, "/proc/%d/ns/net", tid);
	/* Entering our own namespace first proves that we may come back. */
	if (!setns(home, CLONE_NEWNET) && !setns(theirs, CLONE_NEWNET)) {
		fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
		if (setns(home, CLONE_NEWNET))
			die("cannot return from the network namespace of %d", tid);
	}
	if (theirs >= 0)
		close(theirs);
	if (home >= 0)
		close(home);
	return fd;
}

static bool send_request(int fd, int family)
{
	struct {
		struct nlmsghdr header;
		union {
			struct inet_diag_req_v2 inet;
			struct unix_diag_req local;
		};
	} request = {
		.header = {
			sizeof(request), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | NLM_F_DUMP, 0, 0,
		},
		.inet = {
			.sdiag_family = family,
			.sdiag_protocol = IPPROTO_TCP,
			.idiag_ext = BIT(INET_DIAG_INFO - 1),
			.idiag_states = BIT(STATE_ESTABLISHED) | BIT(STATE_CLOSE_WAIT),
		},
	};

	if (family == AF_UNIX)
		request.local = (struct unix_diag_req){
			.sdiag_family = AF_UNIX,
			.udiag_states = ~0U,
			.udiag_show = UDIAG_SHOW_PEER | UDIAG_SHOW_ICONS | UDIAG_SHOW_RQLEN,
		};
	return send(fd, &request, sizeof(request), 0) == sizeof(request);
}

/* The attribute of this type that follows a message of @size bytes. Sets *@length to its own. */
static const void *find_attribute(struct nlmsghdr *header, size_t size, int type, size_t *length)
{
	struct rtattr *attribute = (void *)((char *)NLMSG_DATA(header) + NLMSG_ALIGN(size));
	int left = (int)NLMSG_PAYLOAD(header, size);

	for (; RTA_OK(attribute, left); attribute = RTA_NEXT(attribute, left)) {
		if (attribute->rta_type == type) {
			*length = RTA_PAYLOAD(attribute);
			return RTA_DATA(attribute);
		}
	}
	*length = 0;
	return NULL;
}

static void take_tcp(struct nlmsghdr *header, struct socket_state *(*find)(u64 inode))
{
	const struct inet_diag_msg *message = NLMSG_DATA(header);
	struct socket_state *state = find(message->idiag_inode);
	struct tcp_info info = { };
	size_t length;
	const void *data = find_attribute(header, sizeof(*message), INET_DIAG_INFO, &length);

	if (!state || !data)
		return;
	memcpy(&info, data, min_u64(length, sizeof(info)));
	state->has_totals = true;
	state->bytes_received = info.tcpi_bytes_received;
	/* The two times are milliseconds ago. */
	if (info.tcpi_bytes_sent && (!info.tcpi_bytes_received ||
				     info.tcpi_last_data_sent < info.tcpi_last_data_recv))
		state->spoke_last = SPOKE_HERE;
	else if (info.tcpi_bytes_received && (!info.tcpi_bytes_sent ||
					      info.tcpi_last_data_recv < info.tcpi_last_data_sent))
		state->spoke_last = SPOKE_THERE;
}

static void take_unix(struct nlmsghdr *header, struct socket_state *(*find)(u64 inode))
{
	const struct unix_diag_msg *message = NLMSG_DATA(header);
	struct socket_state *state = find(message->udiag_ino);
	const struct unix_diag_rqlen *queues;
	const u32 *inodes;
	size_t length;

	if (!state)
		return;
	queues = find_attribute(header, sizeof(*message), UNIX_DIAG_RQLEN, &length);
	if (queues) {
		state->has_queues = true;
		state->receive_queue = queues->udiag_rqueue;
		state->send_queue = state->role == SOCKET_LISTENING ? 0 : queues->udiag_wqueue;
	}
	inodes = find_attribute(header, sizeof(*message), UNIX_DIAG_PEER, &length);
	if (inodes && *inodes)
		state->peer_inode = *inodes;

	/* A listener names the clients that it has not accepted. */
	inodes = find_attribute(header, sizeof(*message), UNIX_DIAG_ICONS, &length);
	for (size_t i = 0; i < length / sizeof(*inodes); i++) {
		struct socket_state *client = find(inodes[i]);

		if (client) {
			client->unaccepted = true;
			client->peer_inode = message->udiag_ino;
		}
	}
}

void sock_diag_read(pid_t tid, int family, struct socket_state *(*find)(u64 inode))
{
	int fd = open_netlink(tid);
	bool more = fd >= 0 && send_request(fd, family);
	u64 reply[REPLY_SIZE / sizeof(u64)];
	ssize_t size;

	while (more && (size = recv(fd, reply, sizeof(reply), 0)) > 0) {
		for (struct nlmsghdr *header = (void *)reply; more && NLMSG_OK(header, size);
		     header = NLMSG_NEXT(header, size)) {
			more = header->nlmsg_type == SOCK_DIAG_BY_FAMILY;
			if (more && family == AF_UNIX)
				take_unix(header, find);
			else if (more)
				take_tcp(header, find);
		}
	}
	if (fd >= 0)
		close(fd);
}
