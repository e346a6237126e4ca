// SPDX-License-Identifier: GPL-2.0
/* Python's strings, integers, dictionaries and attributes. */
#include <string.h>

#include "stack/runtime/python/python.h"

/* Bits of tp_flags. */
#define HAS_INLINE_VALUES	BIT(2)
#define HAS_MANAGED_DICT	BIT(4)
#define IS_INTEGER		BIT(24)
#define IS_STRING		BIT(28)
#define IS_DICT			BIT(29)

#define STRING_STATE		16
#define STRING_IS_COMPACT	BIT(3)
#define STRING_IS_ASCII		BIT(4)
#define INTEGER_DIGITS		8
#define DIGIT_BITS		30
#define DICT_KEYS		16
#define DICT_VALUES		24

#define WORD			sizeof(u64)

/* PyDictKeysObject, up to 3.10 and from 3.11 on. The indices follow, and then the entries. */
struct old_dict_keys {
	u64 references, size, lookup, usable, nr_entries;
};

struct dict_keys {
	u64 references;
	u8 log2_size, log2_index_bytes;
	u8 has_only_strings;	/* then an entry has no hash */
	u32 version;
	u64 usable, nr_entries;
};

u64 python_type(struct python *python, u64 object)
{
	return object ? remote_u64(python->memory, object + python->header - WORD) : 0;
}

char *python_type_name(struct python *python, u64 type)
{
	return remote_string(python->memory, python_word(python, type, TYPE_NAME));
}

bool python_is(struct python *python, u64 object, const char *type_name)
{
	char *name = object ? python_type_name(python, python_type(python, object)) : NULL;
	bool same = name && !strcmp(name, type_name);

	free(name);
	return same;
}

static bool has_flag(struct python *python, u64 object, u64 flag)
{
	return object && (python_word(python, python_type(python, object), TYPE_FLAGS) & flag);
}

char *python_string(struct python *python, u64 object)
{
	u64 body = object + python->header, data;
	u32 state;

	if (!has_flag(python, object, IS_STRING))
		return NULL;
	/* The state begins with whether the string is interned, in 2 bits or a byte. */
	state = remote_u32(python->memory, body + STRING_STATE) >>
		(python->free_threaded && python->minor >= 14 ? 8 : 2);
	data = body + python->offsets[STRING_COMPACT_DATA];
	if (!(state & STRING_IS_COMPACT))
		data = remote_u64(python->memory, data);
	else if (state & STRING_IS_ASCII)
		data = body + python->offsets[STRING_ASCII_DATA];
	return remote_text(python->memory, data, python_word(python, object, OBJECT_LENGTH),
			   state & 7);
}

u64 python_integer(struct python *python, u64 object)
{
	u64 digits = object + python->header + INTEGER_DIGITS, value = 0, count;

	if (!has_flag(python, object, IS_INTEGER))
		return 0;
	count = python_word(python, object, OBJECT_LENGTH) >> (python->minor >= 12 ? 3 : 0);
	for (count = count <= 3 ? count : 0; count--;)
		value = value << DIGIT_BITS | remote_u32(python->memory, digits + 4 * count);
	return value;
}

static struct python_items items_of(struct python *python, u64 keys, u64 values)
{
	struct python_items items = { .entry_size = 3 * WORD, .values = values };
	struct old_dict_keys old;
	struct dict_keys new;

	if (python->minor <= 10) {
		remote_read(python->memory, keys, &old, sizeof(old));
		items.entries = keys + sizeof(old) +
				old.size * (old.size <= 0xff ? 1 : old.size <= 0xffff ? 2 : 4);
		items.left = old.nr_entries;
		return items;
	}
	remote_read(python->memory, keys, &new, sizeof(new));
	items.entries = keys + sizeof(new) + BIT(new.log2_index_bytes % 64);
	items.entry_size -= new.has_only_strings ? WORD : 0;
	items.left = new.nr_entries;
	if (values && python->minor >= 13) {
		/* The values follow a header, which begins with how many there is room for. */
		items.left = min_u64(items.left, remote_u8(python->memory, values));
		items.values += WORD;
	}
	return items;
}

struct python_items python_dict_items(struct python *python, u64 dict)
{
	if (!has_flag(python, dict, IS_DICT))
		return (struct python_items){ };
	return items_of(python, python_word(python, dict, DICT_KEYS),
			python_word(python, dict, DICT_VALUES));
}

bool python_next_item(struct python *python, struct python_items *items, u64 *key, u64 *value)
{
	for (*value = 0; !*value && items->left && !python->memory->failed; items->left--) {
		items->entries += items->entry_size;
		*key = remote_u64(python->memory, items->entries - 2 * WORD);
		*value = remote_u64(python->memory, items->values ?: items->entries - WORD);
		items->values += items->values ? WORD : 0;
	}
	return *value;
}

static u64 look_up(struct python *python, struct python_items items, const char *name)
{
	u64 key, value;

	while (python_next_item(python, &items, &key, &value)) {
		bool fits = has_flag(python, key, IS_STRING) &&
			    python_word(python, key, OBJECT_LENGTH) == strlen(name);
		char *text = fits ? python_string(python, key) : NULL;
		bool found = text && !strcmp(text, name);

		free(text);
		if (found)
			return value;
	}
	return 0;
}

/* From 3.11 on, most objects have no dictionary, but only values for their type's keys. */
static struct python_items managed_items(struct python *python, u64 object, u64 type)
{
	u64 dict = remote_u64(python->memory, object - (python->free_threaded ? 1 : 3) * WORD);
	u64 values = 0;

	if (python->minor == 11 && !dict)
		values = remote_u64(python->memory, object - 4 * WORD);
	else if (python->minor == 12 && (dict & 1))
		values = dict + 1;
	else if (python->minor >= 13 && !dict && has_flag(python, object, HAS_INLINE_VALUES))
		values = object + python_word(python, type, TYPE_BASIC_SIZE);
	if (!values)
		return python_dict_items(python, dict);
	return items_of(python, python_word(python, type, python->offsets[TYPE_SHARED_KEYS]),
			values);
}

u64 python_attribute(struct python *python, u64 object, const char *name)
{
	u64 type = python_type(python, object), dict;
	s64 offset = type ? (s64)python_word(python, type, TYPE_DICT_OFFSET) : 0;

	if (python->minor >= 11 && has_flag(python, object, HAS_MANAGED_DICT))
		return look_up(python, managed_items(python, object, type), name);
	dict = offset > 0 ? remote_u64(python->memory, object + offset) : 0;
	return look_up(python, python_dict_items(python, dict), name);
}

u64 python_global(struct python *python, u64 interp, const char *module, const char *name)
{
	u64 modules = python_member(python, interp, INTERP_MODULES);

	return python_attribute(python, look_up(python, python_dict_items(python, modules), module),
				name);
}
