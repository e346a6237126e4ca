/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_UTIL_JSON_H
#define LBRTOOL_UTIL_JSON_H

#include <stdio.h>

#include "util/base.h"

/* A streaming writer. Start with: struct json json = { .out = stdout }; */
struct json {
	FILE *out;
	unsigned int depth;
	bool needs_comma;
};

/*
 * @key is the member's name in an object, and NULL elsewhere. Closing the
 * outermost value ends the line.
 */
void json_begin_object(struct json *json, const char *key);
void json_end_object(struct json *json);
void json_begin_array(struct json *json, const char *key);
void json_end_array(struct json *json);
/* A NULL @value prints null. */
void json_string(struct json *json, const char *key, const char *value);
void json_double(struct json *json, const char *key, double value);
/* A value that needs no escaping. */
__printf(3, 4) void json_literal(struct json *json, const char *key, const char *fmt, ...);
#define json_uint(json, key, value)	json_literal(json, key, "%lu", (u64)(value))
#define json_int(json, key, value)	json_literal(json, key, "%ld", (s64)(value))
#define json_bool(json, key, value)	json_literal(json, key, (value) ? "true" : "false")
/* As the string "0x1a2b": many readers round numbers above 2^53. */
#define json_hex(json, key, value)	json_literal(json, key, "\"0x%lx\"", (u64)(value))

#endif /* LBRTOOL_UTIL_JSON_H */
