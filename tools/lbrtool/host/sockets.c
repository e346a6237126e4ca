// SPDX-License-Identifier: GPL-2.0
/* The addresses of sockets, from the tables in /proc/PID/net. */
#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "host/sockets.h"
#include "util/alloc.h"
#include "util/file.h"
#include "util/hashmap.h"

#define TCP_LISTEN	0x0a
#define UNIX_ACCEPTING	0x10000

/* The tables that were read, by network namespace; and their sockets, by inode. */
static struct hashmap tables_read, sockets;

void sockets_forget(void)
{
	hashmap_clear(&tables_read, NULL);
	hashmap_clear(&sockets, descriptor_free);
}

/* "0100007F:1F90", or the same with four words for IPv6. */
static char *format_endpoint(const char *text)
{
	size_t nr_words = min_u64(strcspn(text, ":") / 8, 4);
	char address[INET6_ADDRSTRLEN] = "?";
	unsigned long port = strtoul(text + nr_words * 8 + !!text[nr_words * 8], NULL, 16);
	u32 words[4] = { };

	for (size_t i = 0; i < nr_words; i++) {
		char word[9] = { };

		memcpy(word, text + 8 * i, 8);
		words[i] = strtoul(word, NULL, 16);
	}
	inet_ntop(nr_words == 1 ? AF_INET : AF_INET6, words, address, sizeof(address));
	return xasprintf(nr_words == 1 ? "%s:%lu" : "[%s]:%lu", address, port);
}

/* Returns a descriptor for the caller to fill in. */
static struct descriptor *add_socket(const char *inode_text, const char *protocol)
{
	u64 inode = strtoull(inode_text, NULL, 10);
	struct hashmap_entry *entry = hashmap_insert(&sockets, &inode, sizeof(inode));
	struct descriptor *socket = xcalloc(1, sizeof(*socket));

	if (entry->value)
		descriptor_free(entry->value);
	entry->value = socket;
	socket->protocol = xstrdup(protocol);
	return socket;
}

/* SLOT LOCAL REMOTE STATE QUEUES TIMER RETRIES UID TIMEOUT INODE */
static void parse_inet_socket(const char *protocol, char *line)
{
	char local[48], remote[48], state[4], inode[24];
	struct descriptor *socket;

	if (sscanf(line, "%*s %47s %47s %3s %*s %*s %*s %*s %*s %23s", local, remote, state,
		   inode) < 4)
		return;
	socket = add_socket(inode, protocol);
	socket->listening = strtoul(state, NULL, 16) == TCP_LISTEN;
	socket->local = format_endpoint(local);
	if (!strstr(remote, ":0000"))
		socket->remote = format_endpoint(remote);
}

/* SLOT REFERENCES PROTOCOL FLAGS TYPE STATE INODE [PATH] */
static void parse_unix_socket(char *line)
{
	struct descriptor *socket;
	char flags[12], inode[24];
	int end = 0;

	if (sscanf(line, "%*s %*s %*s %11s %*s %*s %23s%n", flags, inode, &end) < 2)
		return;
	socket = add_socket(inode, "unix");
	socket->listening = strtoul(flags, NULL, 16) & UNIX_ACCEPTING;
	socket->local = line[end] ? xstrdup(line + end + 1) : NULL;
}

static void read_socket_table(pid_t tid, const char *table)
{
	struct stat namespace = { };
	char key[64], *text, *rest, *line;
	struct hashmap_entry *entry;

	snprintf(key, sizeof(key), "/proc/%d/ns/net", tid);
	stat(key, &namespace);
	snprintf(key, sizeof(key), "%lu/%s", namespace.st_ino, table);
	entry = hashmap_insert(&tables_read, key, strlen(key));
	if (entry->value)
		return;
	entry->value = entry;
	text = file_read(NULL, "/proc/%d/net/%s", tid, table);
	rest = text;
	strsep(&rest, "\n");
	while ((line = strsep(&rest, "\n"))) {
		if (!strcmp(table, "unix"))
			parse_unix_socket(line);
		else
			parse_inet_socket(table, line);
	}
	free(text);
}

void socket_describe(pid_t tid, struct descriptor *socket)
{
	static const struct {
		const char *protocol, *table;
	} tables[] = {
		{ "TCP", "tcp" }, { "TCPv6", "tcp6" }, { "UDP", "udp" }, { "UDPv6", "udp6" },
		{ "UNIX", "unix" }, { "UNIX-STREAM", "unix" },
	};
	u64 inode = strtoull(strchr(socket->target, '[') + 1, NULL, 10);
	char link[48], protocol[32] = "";
	const struct descriptor *listed;

	snprintf(link, sizeof(link), "/proc/%d/fd/%d", tid, socket->fd);
	getxattr(link, "system.sockprotoname", protocol, sizeof(protocol) - 1);
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		if (!strcmp(protocol, tables[i].protocol))
			read_socket_table(tid, tables[i].table);
	listed = hashmap_get(&sockets, &inode, sizeof(inode));
	socket->protocol = xstrdup(listed ? listed->protocol : protocol);
	socket->listening = listed && listed->listening;
	socket->local = listed && listed->local ? xstrdup(listed->local) : NULL;
	socket->remote = listed && listed->remote ? xstrdup(listed->remote) : NULL;
}
