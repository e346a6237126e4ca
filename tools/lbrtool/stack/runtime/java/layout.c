// SPDX-License-Identifier: GPL-2.0
/*
 * HotSpot lists the members of its structures by name, for debuggers. It does not describe
 * its encodings, and those change, so only versions that have been tested are read.
 */
#include <string.h>

#include "stack/runtime/java/java.h"

#define MAX_ENTRIES	8192
#define PAGES_AHEAD	7

/* VMStructEntry and VMTypeEntry. */
struct java_member_entry {
	u64 type, name, member_type;
	u32 is_static;
	u64 offset, address;
};

struct java_type_entry {
	u64 name, base;
	u32 kinds[3];
	u64 size;
};

/* A second name is that of HotSpot 21, where it differs. */
static const char * const names[NR_JAVA_FIELDS][2] = {
	[VM_THREAD_LIST]	= { "ThreadsSMRSupport::_java_thread_list" },
	[VM_CODE_HEAPS]		= { "CodeCache::_heaps" },
	[VM_CALL_STUB_RETURN]	= { "StubRoutines::_call_stub_return_address" },
	[VM_FLAGS]		= { "JVMFlag::flags" },
	[VM_NR_FLAGS]		= { "JVMFlag::numFlags" },
	[VM_OBJECT_BASE]	= { "CompressedOops::_narrow_oop._base" },
	[VM_OBJECT_SHIFT]	= { "CompressedOops::_narrow_oop._shift" },
	[VM_CLASS_BASE]		= { "CompressedKlassPointers::_narrow_klass._base" },
	[VM_CLASS_SHIFT]	= { "CompressedKlassPointers::_narrow_klass._shift" },
	[VMFLAG_SIZE]		= { "JVMFlag" },
	[VMFLAG_NAME]		= { "JVMFlag::_name" },
	[VMFLAG_VALUE]		= { "JVMFlag::_addr" },
	[THREADS_LENGTH]	= { "ThreadsList::_length" },
	[THREADS_ARRAY]		= { "ThreadsList::_threads" },
	[JTHREAD_OS_THREAD]	= { "JavaThread::_osthread" },
	[JTHREAD_ANCHOR]	= { "JavaThread::_anchor" },
	[JTHREAD_OBJECT]	= { "JavaThread::_threadObj" },
	[JTHREAD_ENTERING]	= { "JavaThread::_current_pending_monitor" },
	[JTHREAD_WAITING]	= { "JavaThread::_current_waiting_monitor" },
	[JTHREAD_STACK_BASE]	= { "JavaThread::_stack_base" },
	[JTHREAD_STACK_SIZE]	= { "JavaThread::_stack_size" },
	[OS_THREAD_TID]		= { "OSThread::_thread_id" },
	[ANCHOR_SP]		= { "JavaFrameAnchor::_last_Java_sp" },
	[ANCHOR_FP]		= { "JavaFrameAnchor::_last_Java_fp" },
	[ANCHOR_PC]		= { "JavaFrameAnchor::_last_Java_pc" },
	[CALL_WRAPPER_ANCHOR]	= { "JavaCallWrapper::_anchor" },
	[MONITOR_OWNER]		= { "ObjectMonitor::_owner" },
	[MONITOR_OBJECT]	= { "ObjectMonitor::_object" },
	[GROWABLE_LENGTH]	= { "GrowableArrayBase::_len" },
	[GROWABLE_DATA]		= { "GrowableArray<int>::_data" },
	[CODE_HEAP_MEMORY]	= { "CodeHeap::_memory" },
	[CODE_HEAP_MAP]		= { "CodeHeap::_segmap" },
	[CODE_HEAP_SHIFT]	= { "CodeHeap::_log2_segment_size" },
	[CODE_HEAP_HEADER_SIZE]	= { "HeapBlock" },
	[SPACE_LOW]		= { "VirtualSpace::_low" },
	[SPACE_LIMIT]		= { "VirtualSpace::_high_boundary" },
	[BLOB_NAME]		= { "CodeBlob::_name" },
	[BLOB_CODE]		= { "CodeBlob::_code_begin" },
	[BLOB_CODE_END]		= { "CodeBlob::_code_end" },
	[BLOB_FRAME_WORDS]	= { "CodeBlob::_frame_size" },
	[NMETHOD_METHOD]	= { "CompiledMethod::_method" },
	[NMETHOD_SCOPES]	= { "CompiledMethod::_scopes_data_begin" },
	[NMETHOD_PLACES]	= { "nmethod::_scopes_pcs_offset" },
	[NMETHOD_PLACES_END]	= { "nmethod::_dependencies_offset" },
	[NMETHOD_METADATA]	= { "nmethod::_metadata_offset" },
	[NMETHOD_DEOPT]		= { "CompiledMethod::_deopt_handler_begin" },
	[NMETHOD_DEOPT_HANDLE]	= { "CompiledMethod::_deopt_mh_handler_begin" },
	[NMETHOD_ORIGINAL_PC]	= { "nmethod::_orig_pc_offset" },
	[PLACE_SIZE]		= { "PcDesc" },
	[PLACE_OFFSET]		= { "PcDesc::_pc_offset" },
	[PLACE_SCOPE]		= { "PcDesc::_scope_decode_offset" },
	[METHOD_BODY]		= { "Method::_constMethod" },
	[BODY_SIZE]		= { "ConstMethod" },
	[BODY_POOL]		= { "ConstMethod::_constants" },
	[BODY_NAME]		= { "ConstMethod::_name_index" },
	[BODY_CODE_SIZE]	= { "ConstMethod::_code_size" },
	[BODY_FLAGS]		= { "ConstMethod::_flags", "ConstMethod::_flags._flags" },
	[POOL_SIZE]		= { "ConstantPool" },
	[POOL_LENGTH]		= { "ConstantPool::_length" },
	[POOL_CLASS]		= { "ConstantPool::_pool_holder" },
	[POOL_SOURCE_FILE]	= { "ConstantPool::_source_file_name_index" },
	[CLASS_NAME]		= { "Klass::_name" },
	[CLASS_SUPER]		= { "Klass::_super" },
	[CLASS_POOL]		= { "InstanceKlass::_constants" },
	[CLASS_FIELDS]		= { "InstanceKlass::_fields", "InstanceKlass::_fieldinfo_stream" },
	[SYMBOL_LENGTH]		= { "Symbol::_length" },
	[SYMBOL_TEXT]		= { "Symbol::_body" },
};

/* Takes over @name. */
static void publish(struct hashmap *published, char *name, u64 value)
{
	*(u64 *)hashmap_get_or_new(published, name, strlen(name), sizeof(value)) = value;
	free(name);
}

static const u64 *look_up(const struct hashmap *published, const char *name)
{
	return name ? hashmap_get(published, name, strlen(name)) : NULL;
}

static void read_tables(struct java *java, struct hashmap *published)
{
	struct remote *memory = java->memory;
	u64 members = remote_u64(memory, runtime_symbol(java->process, "gHotSpotVMStructs"));
	u64 types = remote_u64(memory, runtime_symbol(java->process, "gHotSpotVMTypes"));
	struct java_member_entry member;
	struct java_type_entry type;

	for (size_t i = 0; i < MAX_ENTRIES; i++) {
		char *owner, *name;

		remote_read(memory, members + i * sizeof(member), &member, sizeof(member));
		if (!member.type)
			break;
		owner = remote_string(memory, member.type);
		name = remote_string(memory, member.name);
		publish(published, xasprintf("%s::%s", owner, name),
			member.is_static ? member.address : member.offset);
		free(owner);
		free(name);
	}
	for (size_t i = 0; i < MAX_ENTRIES; i++) {
		remote_read(memory, types + i * sizeof(type), &type, sizeof(type));
		if (!type.name)
			break;
		publish(published, remote_string(memory, type.name), type.size);
	}
}

static char *find_fields(struct java *java, const struct hashmap *published)
{
	const u64 *version = look_up(published, "Abstract_VM_Version::_vm_major_version");

	java->version = version ? remote_u32(java->memory, *version) : 0;
	if (!java->version)
		return xstrdup("no Java frames: the version of this HotSpot is unknown");
	if (java->version != 17 && java->version != 21)
		return xasprintf("no Java frames: this is HotSpot %u, and lbrtool reads 17 and 21",
				 java->version);
	for (size_t field = 0; field < NR_JAVA_FIELDS; field++) {
		const u64 *value = look_up(published, names[field][0]) ?:
				   look_up(published, names[field][1]);

		if (!value)
			return xasprintf("no Java frames: this HotSpot does not describe %s",
					 names[field][0]);
		java->fields[field] = *value;
	}
	return NULL;
}

static void read_flags(struct java *java)
{
	u64 flag = java_member(java, 0, VM_FLAGS);
	u64 count = min_u64(java_member(java, 0, VM_NR_FLAGS), MAX_ENTRIES);

	/* The last entry is empty. */
	for (u64 i = 1; i < count; i++, flag += java->fields[VMFLAG_SIZE]) {
		char *name = remote_string(java->memory, java_member(java, flag, VMFLAG_NAME));
		bool *setting = NULL;

		if (!strcmp(name, "UseCompressedOops"))
			setting = &java->has_short_references;
		else if (!strcmp(name, "UseCompressedClassPointers"))
			setting = &java->has_short_classes;
		else if (!strcmp(name, "UseZGC") || !strcmp(name, "UseShenandoahGC"))
			setting = &java->heap_needs_barriers;
		if (setting && remote_u8(java->memory, java_member(java, flag, VMFLAG_VALUE)))
			*setting = true;
		free(name);
	}
}

static void read_code_heaps(struct java *java)
{
	u64 array = java_member(java, 0, VM_CODE_HEAPS);
	u64 count = min_u64(java_u32(java, array, GROWABLE_LENGTH), JAVA_MAX_CODE_HEAPS);

	for (u64 i = 0; i < count; i++) {
		u64 heap = remote_u64(java->memory,
				      java_member(java, array, GROWABLE_DATA) + i * sizeof(u64));
		u64 space = heap + java->fields[CODE_HEAP_MEMORY];

		java->code_heaps[i] = (struct java_code_heap){
			.start = java_member(java, space, SPACE_LOW),
			.end = java_member(java, space, SPACE_LIMIT),
			.map = java_member(java, heap + java->fields[CODE_HEAP_MAP], SPACE_LOW),
			.shift = java_u32(java, heap, CODE_HEAP_SHIFT) % 32,
		};
	}
}

char *java_find_layout(struct java *java)
{
	struct hashmap published = { };
	char *refusal;

	java->memory->pages_ahead = PAGES_AHEAD;
	read_tables(java, &published);
	refusal = find_fields(java, &published);
	hashmap_clear(&published, free);
	if (!refusal) {
		read_flags(java);
		read_code_heaps(java);
	}
	java->memory->pages_ahead = 0;
	if (!refusal && java->memory->failed)
		return xstrdup("no Java frames: the JVM has not started, or cannot be read");
	return refusal;
}
