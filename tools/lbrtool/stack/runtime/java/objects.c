// SPDX-License-Identifier: GPL-2.0
/* Objects in Java's heap. The collector moves them at any time, so each class is checked. */
#include <string.h>

#include "stack/runtime/java/java.h"

#define OBJECT_CLASS	8

u64 java_resolve(struct java *java, u64 handle)
{
	return handle && !java->heap_needs_barriers ? remote_u64(java->memory, handle) : 0;
}

/* A short pointer counts units from a base. */
static u64 widen(struct java *java, u64 address, enum java_field base, enum java_field shift)
{
	u64 units = remote_u32(java->memory, address);

	return units ? java_member(java, 0, base) + (units << java_u32(java, 0, shift) % 32) : 0;
}

u64 java_class_of(struct java *java, u64 object)
{
	if (!object)
		return 0;
	if (java->has_short_classes)
		return widen(java, object + OBJECT_CLASS, VM_CLASS_BASE, VM_CLASS_SHIFT);
	return remote_u64(java->memory, object + OBJECT_CLASS);
}

u64 java_number(struct java *java, u64 object, const char *owner, const char *field, size_t size)
{
	u32 offset = java_field_offset(java, java_class_of(java, object), owner, field);

	return offset ? remote_number(java->memory, object + offset, size) : 0;
}

u64 java_reference(struct java *java, u64 object, const char *owner, const char *field)
{
	u32 offset = java_field_offset(java, java_class_of(java, object), owner, field);

	if (offset && java->has_short_references)
		return widen(java, object + offset, VM_OBJECT_BASE, VM_OBJECT_SHIFT);
	return offset ? remote_u64(java->memory, object + offset) : 0;
}

char *java_string(struct java *java, u64 object)
{
	u64 bytes = java_reference(java, object, "java.lang.String", "value");
	size_t width = 1 + !!java_number(java, object, "java.lang.String", "coder", sizeof(u8));
	size_t class_size = java->has_short_classes ? sizeof(u32) : sizeof(u64);
	u64 length_at = bytes + OBJECT_CLASS + class_size;
	/* The elements begin at the first whole word after the length. */
	u64 elements = (length_at | (sizeof(u64) - 1)) + 1;
	char *type = bytes ? java_class_name(java, java_class_of(java, bytes)) : NULL, *text = NULL;

	if (type && !strcmp(type, "[B"))
		text = remote_text(java->memory, elements,
				   remote_u32(java->memory, length_at) / width, width);
	free(type);
	return text;
}
