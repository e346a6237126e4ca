// SPDX-License-Identifier: GPL-2.0
/* Sockets and their other ends, from the tables in /proc/PID/net and from sock_diag. */
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <sys/xattr.h>

#include "host/proc.h"
#include "host/sock_diag.h"
#include "host/sockets.h"
#include "util/alloc.h"
#include "util/file.h"
#include "util/hashmap.h"

#define UNIX_ACCEPTING	0x10000
#define UNIX_CONNECTED	3
#define ANY_NAMESPACE	0

enum family { FAMILY_TCP, FAMILY_UDP, FAMILY_UNIX };

/* An IPv4 address is kept as IPv6 maps it, since the two ends may use different versions. */
struct endpoint {
	struct in6_addr address;
	u32 port;
};

/* A listener's remote end is all zeroes. */
struct connection {
	u64 namespace;
	struct endpoint local, remote;
};

struct listed_socket {
	struct descriptor descriptor;
	enum family family;
	struct connection connection;
	bool is_ambiguous;	/* another unix listener has the same name */
};

static struct listed_socket **listed;
static size_t nr_listed;
/* These point into listed[]. */
static struct hashmap by_inode, by_connection, by_unix_name;
static struct hashmap tables_read;

void sockets_forget(void)
{
	while (nr_listed)
		descriptor_free(&listed[--nr_listed]->descriptor);
	free(listed);
	listed = NULL;
	hashmap_clear(&by_inode, NULL);
	hashmap_clear(&by_connection, NULL);
	hashmap_clear(&by_unix_name, NULL);
	hashmap_clear(&tables_read, NULL);
}

static struct listed_socket *find_inode(u64 inode)
{
	return inode ? hashmap_get(&by_inode, &inode, sizeof(inode)) : NULL;
}

static struct socket_state *find_state(u64 inode)
{
	struct listed_socket *socket = find_inode(inode);

	return socket ? &socket->descriptor.socket : NULL;
}

/* Parses "0100007F:1F90", or the same with four words for IPv6. Returns it as users write it. */
static char *parse_endpoint(const char *text, struct endpoint *endpoint)
{
	size_t nr_words = min_u64(strcspn(text, ":") / 8, 4);
	u32 *words = endpoint->address.s6_addr32;
	char address[INET6_ADDRSTRLEN] = "?";

	if (nr_words == 1) {
		words[2] = htonl(0xffff);
		words += 3;
	}
	for (size_t i = 0; i < nr_words; i++) {
		char word[9] = { };

		memcpy(word, text + 8 * i, 8);
		words[i] = strtoul(word, NULL, 16);
	}
	endpoint->port = strtoul(text + nr_words * 8 + !!text[nr_words * 8], NULL, 16);
	inet_ntop(nr_words == 1 ? AF_INET : AF_INET6, words, address, sizeof(address));
	return xasprintf(nr_words == 1 ? "%s:%u" : "[%s]:%u", address, endpoint->port);
}

static bool is_loopback(const struct in6_addr *address)
{
	return IN6_IS_ADDR_LOOPBACK(address) ||
	       (IN6_IS_ADDR_V4MAPPED(address) && address->s6_addr[12] == IN_LOOPBACKNET);
}

static struct listed_socket *add_socket(const char *inode_text, const char *protocol,
					enum family family)
{
	struct listed_socket *socket = xcalloc(1, sizeof(*socket));
	u64 inode = strtoull(inode_text, NULL, 10);

	*array_add(listed, nr_listed) = socket;
	hashmap_insert(&by_inode, &inode, sizeof(inode))->value = socket;
	socket->descriptor.inode = inode;
	socket->descriptor.protocol = xstrdup(protocol);
	socket->family = family;
	return socket;
}

static void index_connection(struct listed_socket *socket)
{
	struct connection key = socket->connection;

	if (socket->descriptor.socket.role == SOCKET_LISTENING) {
		key.remote = (struct endpoint){ };
		if (IN6_IS_ADDR_V4MAPPED(&key.local.address) && !key.local.address.s6_addr32[3])
			key.local.address = in6addr_any;
	}
	hashmap_insert(&by_connection, &key, sizeof(key))->value = socket;
	if (key.remote.port && !is_loopback(&key.remote.address)) {
		key.namespace = ANY_NAMESPACE;
		hashmap_insert(&by_connection, &key, sizeof(key))->value = socket;
	}
}

/* SLOT LOCAL REMOTE STATE SEND:RECEIVE TIMER RETRIES UID TIMEOUT INODE */
static void parse_inet_socket(u64 namespace, const char *table, enum family family, char *line)
{
	char local[48], remote[48], state_text[4], queues[24], inode[24], *at;
	struct listed_socket *socket;
	struct socket_state *state;
	unsigned long tcp_state;

	if (sscanf(line, "%*s %47s %47s %3s %23s %*s %*s %*s %*s %23s", local, remote, state_text,
		   queues, inode) < 5)
		return;
	tcp_state = strtoul(state_text, NULL, 16);
	if (tcp_state == TCP_TIME_WAIT)
		return;
	socket = add_socket(inode, table, family);
	socket->connection.namespace = namespace;
	socket->descriptor.local = parse_endpoint(local, &socket->connection.local);
	if (!strstr(remote, ":0000"))
		socket->descriptor.remote = parse_endpoint(remote, &socket->connection.remote);
	state = &socket->descriptor.socket;
	state->role = tcp_state == TCP_LISTEN ? SOCKET_LISTENING :
		      socket->descriptor.remote ? SOCKET_CLIENT : SOCKET_UNCONNECTED;
	state->connecting = tcp_state == TCP_SYN_SENT;
	state->has_queues = true;
	state->send_queue = strtoul(queues, &at, 16);
	state->receive_queue = strtoul(at + !!*at, NULL, 16);
	if (family == FAMILY_TCP)
		index_connection(socket);
}

/* SLOT REFERENCES PROTOCOL FLAGS TYPE STATE INODE [PATH] */
static void parse_unix_socket(char *line)
{
	char flags[12], state[4], inode[24];
	struct listed_socket *socket;
	struct hashmap_entry *entry;
	int end = 0;

	if (sscanf(line, "%*s %*s %*s %11s %*s %3s %23s%n", flags, state, inode, &end) < 3)
		return;
	socket = add_socket(inode, "unix", FAMILY_UNIX);
	socket->descriptor.local = line[end] ? xstrdup(line + end + 1) : NULL;
	if (strtoul(state, NULL, 16) == UNIX_CONNECTED)
		socket->descriptor.socket.role = line[end] ? SOCKET_ACCEPTED : SOCKET_PAIR;
	if (!(strtoul(flags, NULL, 16) & UNIX_ACCEPTING) || !line[end])
		return;
	socket->descriptor.socket.role = SOCKET_LISTENING;
	entry = hashmap_insert(&by_unix_name, line + end + 1, strlen(line + end + 1));
	socket->is_ambiguous = entry->value;
	entry->value = socket;
}

static void read_table(pid_t tid, u64 namespace, const char *table, enum family family)
{
	char *text = file_read(NULL, "/proc/%d/net/%s", tid, table), *rest = text, *line;

	strsep(&rest, "\n");
	while ((line = strsep(&rest, "\n"))) {
		if (family == FAMILY_UNIX)
			parse_unix_socket(line);
		else
			parse_inet_socket(namespace, table, family, line);
	}
	free(text);
}

static bool is_first_reading(u64 namespace, enum family family)
{
	u64 key[] = { namespace, family };
	struct hashmap_entry *entry = hashmap_insert(&tables_read, key, sizeof(key));
	bool first = !entry->value;

	entry->value = entry;
	return first;
}

static void read_namespace(pid_t tid, enum family family)
{
	u64 namespace = proc_namespace(tid, "net");

	if (namespace == ANY_NAMESPACE || !is_first_reading(namespace, family))
		return;
	if (family == FAMILY_UNIX) {
		read_table(tid, namespace, "unix", family);
		sock_diag_read(tid, AF_UNIX, find_state);
		return;
	}
	read_table(tid, namespace, family == FAMILY_TCP ? "tcp" : "udp", family);
	read_table(tid, namespace, family == FAMILY_TCP ? "tcp6" : "udp6", family);
	if (family == FAMILY_TCP) {
		sock_diag_read(tid, AF_INET, find_state);
		sock_diag_read(tid, AF_INET6, find_state);
	}
}

static void read_all_namespaces(enum family family)
{
	pid_t *pids = NULL;
	ssize_t nr = is_first_reading(ANY_NAMESPACE, family) ? file_list_ids(&pids, "/proc") : 0;

	for (ssize_t i = 0; i < nr; i++)
		read_namespace(pids[i], family);
	free(pids);
}

static const struct listed_socket *find_listener(u64 namespace, struct endpoint at, bool is_local)
{
	struct connection key = { .namespace = namespace, .local = at };
	const struct listed_socket *exact = hashmap_get(&by_connection, &key, sizeof(key));

	key.local.address = in6addr_any;
	return exact || !is_local ? exact : hashmap_get(&by_connection, &key, sizeof(key));
}

static void find_tcp_peer(const struct connection *own, struct socket_state *state, bool far)
{
	struct connection key = { own->namespace, own->remote, own->local };
	const struct listed_socket *peer = hashmap_get(&by_connection, &key, sizeof(key));
	bool is_local = is_loopback(&own->remote.address) ||
			IN6_ARE_ADDR_EQUAL(&own->remote.address, &own->local.address);

	if (find_listener(own->namespace, own->local, true))
		state->role = SOCKET_ACCEPTED;
	if (!peer && !is_local && far) {
		read_all_namespaces(FAMILY_TCP);
		key.namespace = ANY_NAMESPACE;
		peer = hashmap_get(&by_connection, &key, sizeof(key));
	}
	state->peer_is_local = peer || is_local;
	state->peer_receive_queue = peer ? peer->descriptor.socket.receive_queue : 0;
	/* A connection gets its inode when it is accepted. */
	if (state->role == SOCKET_CLIENT && !(peer && peer->descriptor.inode)) {
		peer = find_listener(peer ? peer->connection.namespace : own->namespace,
				     own->remote, state->peer_is_local);
		state->unaccepted = peer;
	}
	state->peer_inode = peer ? peer->descriptor.inode : 0;
}

static void find_unix_peer(struct socket_state *state)
{
	const struct listed_socket *peer = find_inode(state->peer_inode);

	state->peer_is_local = true;
	if (peer && !state->unaccepted)
		state->peer_receive_queue = peer->descriptor.socket.receive_queue;
	/* An accepted socket has the name of its listener. */
	if (state->unaccepted || (state->role == SOCKET_PAIR && peer && peer->descriptor.local))
		state->role = SOCKET_CLIENT;
}

static const struct listed_socket *find_socket(pid_t tid, u64 inode, const char *protocol, bool far)
{
	static const struct {
		const char *protocol;
		enum family family;
	} families[] = {
		{ "TCP", FAMILY_TCP }, { "TCPv6", FAMILY_TCP }, { "UDP", FAMILY_UDP },
		{ "UDPv6", FAMILY_UDP }, { "UNIX", FAMILY_UNIX }, { "UNIX-STREAM", FAMILY_UNIX },
	};

	for (size_t i = 0; i < ARRAY_SIZE(families); i++) {
		enum family family = families[i].family;

		if (strcmp(protocol, families[i].protocol) != 0)
			continue;
		if (!find_inode(inode))
			read_namespace(tid, family);
		/* Both ends of a unix connection are listed where the client is. */
		if (far && (!find_inode(inode) || family == FAMILY_UNIX))
			read_all_namespaces(family);
	}
	return find_inode(inode);
}

void socket_describe(pid_t tid, struct descriptor *socket, bool far_peers)
{
	const struct listed_socket *found;
	char link[48], protocol[32] = "";

	socket->inode = strtoull(strchr(socket->target, '[') + 1, NULL, 10);
	snprintf(link, sizeof(link), "/proc/%d/fd/%d", tid, socket->fd);
	getxattr(link, "system.sockprotoname", protocol, sizeof(protocol) - 1);
	found = find_socket(tid, socket->inode, protocol, far_peers);
	socket->protocol = xstrdup(found ? found->descriptor.protocol : protocol);
	if (!found)
		return;
	socket->local = found->descriptor.local ? xstrdup(found->descriptor.local) : NULL;
	socket->remote = found->descriptor.remote ? xstrdup(found->descriptor.remote) : NULL;
	socket->socket = found->descriptor.socket;
	if (found->family == FAMILY_UNIX)
		find_unix_peer(&socket->socket);
	else if (found->family == FAMILY_TCP && socket->remote)
		find_tcp_peer(&found->connection, &socket->socket, far_peers);
	else if (socket->remote)
		socket->socket.peer_is_local = is_loopback(&found->connection.remote.address);
}

u64 socket_unix_listener(pid_t tid, const char *name)
{
	const struct listed_socket *listener;

	read_namespace(tid, FAMILY_UNIX);
	listener = hashmap_get(&by_unix_name, name, strlen(name));
	return listener && !listener->is_ambiguous ? listener->descriptor.inode : 0;
}
