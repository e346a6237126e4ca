// SPDX-License-Identifier: GPL-2.0
/* The names of classes and methods, the lines of bytecode, and the places of fields. */
#include <string.h>

#include "stack/runtime/java/java.h"

#define HAS_LINES		BIT(0)
#define LINES_LONG_FORM		0xff
#define MAX_SUPERCLASSES	64
/* An array of the JVM's own begins with its length. */
#define ARRAY_DATA		sizeof(u32)

/* In HotSpot 21, each of these flags of a field adds a number to its description. */
#define FIELD_HAS_EXTRAS	(BIT(0) | BIT(2) | BIT(4))
#define FIELD_IS_INJECTED	BIT(1)
/* The same as an access flag of HotSpot 17. The name of such a field is not in the pool. */
#define ACCESS_INJECTED		0x400
#define ACCESS_STATIC		0x8

struct java_field_info {
	u32 name;		/* in the class's pool; 0 if it is not a field of Java's objects */
	u32 offset;
};

static void drop_old_caches(struct java *java)
{
	if (java->caches_epoch == java->process->epoch)
		return;
	java->caches_epoch = java->process->epoch;
	hashmap_clear(&java->names, NULL);
	hashmap_clear(&java->members, free);
}

/* A byte below 192 is the last, and each counts 64 times the one before. 21 never uses 0. */
u32 java_take_number(struct java *java, u64 *at)
{
	u32 value = 0, byte = UINT8_MAX;

	for (unsigned int i = 0; i < 5 && byte >= 192; i++) {
		byte = remote_u8(java->memory, (*at)++);
		value += (byte - (java->version >= 21)) << (6 * i);
	}
	return value;
}

static u32 take_signed(struct java *java, u64 *at)
{
	u32 value = java_take_number(java, at);

	return (value >> 1) ^ -(value & 1);
}

static char *symbol_text(struct java *java, u64 symbol)
{
	return remote_utf8(java->memory, symbol + java->fields[SYMBOL_TEXT],
			   java_u16(java, symbol, SYMBOL_LENGTH));
}

static char *pool_text(struct java *java, u64 pool, u32 index)
{
	remote_expect(java->memory, index < java_u32(java, pool, POOL_LENGTH));
	return symbol_text(java, java_member(java, pool + index * sizeof(u64), POOL_SIZE));
}

char *java_class_name(struct java *java, u64 class)
{
	char *name = symbol_text(java, java_member(java, class, CLASS_NAME)), *at;

	for (at = name; (at = strchr(at, '/'));)
		*at = '.';
	/* The name of a hidden class, such as a lambda's, ends in an address. */
	at = strstr(name, "+0x");
	if (at)
		*at = '/';
	return name;
}

/* The table follows the bytecode. Each entry moves the index and the line; it is not sorted. */
static unsigned int find_line(struct java *java, u64 body, u32 wanted)
{
	u64 at = body + java->fields[BODY_SIZE] + java_u16(java, body, BODY_CODE_SIZE);
	u32 index = 0, line = 0, best_index = 0, best_line = 0;

	if (!(java_u16(java, body, BODY_FLAGS) & HAS_LINES))
		return 0;
	for (u8 byte; (byte = remote_u8(java->memory, at++));) {
		index += byte == LINES_LONG_FORM ? take_signed(java, &at) : byte >> 3;
		line += byte == LINES_LONG_FORM ? take_signed(java, &at) : byte & 7;
		if (index == wanted)
			return line;
		if (index < wanted && index >= best_index) {
			best_index = index;
			best_line = line;
		}
	}
	return best_line;
}

static u32 name_place(struct java *java, u64 method, s32 index)
{
	u64 body = java_member(java, method, METHOD_BODY);
	u64 pool = java_member(java, body, BODY_POOL), class = java_member(java, pool, POOL_CLASS);
	u32 file_index = index == JAVA_NATIVE ? 0 : java_u16(java, pool, POOL_SOURCE_FILE);
	char *file = file_index ? pool_text(java, pool, file_index) : NULL;
	char *name = pool_text(java, pool, java_u16(java, body, BODY_NAME));
	char *function = java_class_name(java, class);
	/* An index of -1 stands for the locking before a synchronized method's first bytecode. */
	unsigned int line = file ? find_line(java, body, index < 0 ? 0 : index) : 0;
	u32 id = 0;

	text_append(&function, ".%s", name);
	/* A class that an agent has redefined has a new pool, and its old methods the old one. */
	if (remote_expect(java->memory, index < java_u16(java, body, BODY_CODE_SIZE) &&
			  java_member(java, java_member(java, class, CLASS_POOL), POOL_CLASS) ==
			  class))
		id = runtime_frame("java", function, file, line).name;
	free(function);
	free(name);
	free(file);
	return id;
}

void java_add_frame(struct java *java, u64 method, s32 index, struct stack *stack)
{
	u64 key[] = { method, index };
	struct hashmap_entry *known;

	drop_old_caches(java);
	if (java->memory->failed)
		return;
	known = hashmap_insert(&java->names, key, sizeof(key));
	known->value = known->value ?: (void *)(uintptr_t)name_place(java, method, index);
	if (known->value)
		stack_add(stack, (struct frame){
			.domain = FRAME_RUNTIME, .name = (uintptr_t)known->value,
		});
}

/* In HotSpot 17: the access flags, name, signature, first value, and a tagged offset. */
static struct java_field_info take_old_field(struct java *java, u64 *at)
{
	u16 words[6];

	remote_read(java->memory, *at, words, sizeof(words));
	*at += sizeof(words);
	return (struct java_field_info){
		words[0] & (ACCESS_STATIC | ACCESS_INJECTED) ? 0 : words[1],
		((u32)words[5] << 16 | words[4]) >> 2,
	};
}

/* In HotSpot 21: the name, signature, offset, access flags and flags, and then the extras. */
static struct java_field_info take_field(struct java *java, u64 *at)
{
	u32 numbers[5];

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		numbers[i] = java_take_number(java, at);
	for (int extras = __builtin_popcount(numbers[4] & FIELD_HAS_EXTRAS); extras; extras--)
		java_take_number(java, at);
	return (struct java_field_info){
		numbers[3] & ACCESS_STATIC || numbers[4] & FIELD_IS_INJECTED ? 0 : numbers[0],
		numbers[2],
	};
}

static u32 declared_offset(struct java *java, u64 class, const char *wanted)
{
	u64 array = java_member(java, class, CLASS_FIELDS), at = array + ARRAY_DATA;
	u64 pool = java_member(java, class, CLASS_POOL);
	u32 count = remote_u32(java->memory, array) / 6, offset = 0;

	if (java->version >= 21) {
		count = java_take_number(java, &at);
		java_take_number(java, &at);
	}
	while (count-- && !offset && !java->memory->failed) {
		struct java_field_info field = java->version >= 21 ? take_field(java, &at) :
								     take_old_field(java, &at);
		char *name = field.name ? pool_text(java, pool, field.name) : NULL;

		offset = name && !strcmp(name, wanted) ? field.offset : 0;
		free(name);
	}
	return offset;
}

static u32 inherited_offset(struct java *java, u64 class, const char *owner, const char *field)
{
	for (int depth = 0; class && depth < MAX_SUPERCLASSES; depth++) {
		char *name = java_class_name(java, class);
		bool is_owner = !strcmp(name, owner);

		free(name);
		if (is_owner)
			return declared_offset(java, class, field);
		class = java_member(java, class, CLASS_SUPER);
	}
	return 0;
}

u32 java_field_offset(struct java *java, u64 class, const char *owner, const char *field)
{
	u64 key[] = { class, (uintptr_t)owner, (uintptr_t)field };
	const u32 *known;
	u32 offset;

	drop_old_caches(java);
	known = hashmap_get(&java->members, key, sizeof(key));
	if (known)
		return *known;
	offset = inherited_offset(java, class, owner, field);
	if (java->memory->failed)
		return 0;
	hashmap_insert(&java->members, key, sizeof(key))->value = xmemdup(&offset, sizeof(offset));
	return offset;
}
