// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <stdarg.h>

#include "util/escape.h"
#include "util/json.h"

static void print_quoted(FILE *out, const char *text)
{
	fputc('"', out);
	escape_print(out, text, ESCAPE_JSON);
	fputc('"', out);
}

static void begin_value(struct json *json, const char *key)
{
	if (json->needs_comma)
		fputc(',', json->out);
	json->needs_comma = true;
	if (key) {
		print_quoted(json->out, key);
		fputc(':', json->out);
	}
}

static void begin_container(struct json *json, const char *key, char bracket)
{
	begin_value(json, key);
	fputc(bracket, json->out);
	json->needs_comma = false;
	json->depth++;
}

static void end_container(struct json *json, char bracket)
{
	fputc(bracket, json->out);
	json->needs_comma = --json->depth;
	if (!json->depth)
		fputc('\n', json->out);
}

void json_begin_object(struct json *json, const char *key)
{
	begin_container(json, key, '{');
}

void json_end_object(struct json *json)
{
	end_container(json, '}');
}

void json_begin_array(struct json *json, const char *key)
{
	begin_container(json, key, '[');
}

void json_end_array(struct json *json)
{
	end_container(json, ']');
}

void json_string(struct json *json, const char *key, const char *value)
{
	begin_value(json, key);
	if (value)
		print_quoted(json->out, value);
	else
		fputs("null", json->out);
}

void json_literal(struct json *json, const char *key, const char *fmt, ...)
{
	va_list args;

	begin_value(json, key);
	va_start(args, fmt);
	vfprintf(json->out, fmt, args);
	va_end(args);
}

void json_double(struct json *json, const char *key, double value)
{
	if (isfinite(value))
		json_literal(json, key, "%.15g", value);
	else
		json_string(json, key, NULL);
}
