/* SPDX-License-Identifier: GPL-2.0 */
/* Calling a recorder from the switch path, with no indirect branch. */
#ifndef _KERNEL_EVENTS_LBR_STACK_RECORDER_H
#define _KERNEL_EVENTS_LBR_STACK_RECORDER_H

#include <linux/lbr_stack_hw.h>
#include <linux/static_call.h>

/* Each mode has a recorder, and call-stack mode may have a second. */
#define RECORDER_NONE	LBR_STACK_MODE_OFF
#define RECORDER_FAST	LBR_STACK_NR_MODES

static inline const struct lbr_stack_recorder *recorder_of(int id)
{
	return id == RECORDER_FAST ? lbr_stack_hw.fast_calls : lbr_stack_hw.recorders[id];
}

/* Defines a recorder's static calls, and bind_NAME() to set them at boot. */
#define DEFINE_RECORDER(name)								\
DEFINE_STATIC_CALL_NULL(lbr_stack_##name##_busy, *recorder_of(0)->busy);		\
DEFINE_STATIC_CALL_NULL(lbr_stack_##name##_enable, *recorder_of(0)->enable);		\
DEFINE_STATIC_CALL_NULL(lbr_stack_##name##_disable, *recorder_of(0)->disable);		\
DEFINE_STATIC_CALL_NULL(lbr_stack_##name##_load, *recorder_of(0)->load);		\
DEFINE_STATIC_CALL_NULL(lbr_stack_##name##_collect, *recorder_of(0)->collect);		\
											\
static void __init bind_##name(const struct lbr_stack_recorder *recorder)		\
{											\
	if (recorder) {									\
		static_call_update(lbr_stack_##name##_busy, recorder->busy);		\
		static_call_update(lbr_stack_##name##_enable, recorder->enable);	\
		static_call_update(lbr_stack_##name##_disable, recorder->disable);	\
		static_call_update(lbr_stack_##name##_load, recorder->load);		\
		static_call_update(lbr_stack_##name##_collect, recorder->collect);	\
	}										\
}

DEFINE_RECORDER(fast)
DEFINE_RECORDER(calls)
DEFINE_RECORDER(branches)
DEFINE_RECORDER(bts)

static inline void __init bind_recorders(void)
{
	bind_fast(recorder_of(RECORDER_FAST));
	bind_calls(recorder_of(LBR_STACK_MODE_CALL_STACK));
	bind_branches(recorder_of(LBR_STACK_MODE_BRANCHES));
	bind_bts(recorder_of(LBR_STACK_MODE_BTS));
}

#define call_recorder(id, op, ...) ({								\
	int __id = (id);									\
												\
	__id == RECORDER_FAST ? static_call(lbr_stack_fast_##op)(__VA_ARGS__) :			\
	__id == LBR_STACK_MODE_CALL_STACK ? static_call(lbr_stack_calls_##op)(__VA_ARGS__) :	\
	__id == LBR_STACK_MODE_BRANCHES ? static_call(lbr_stack_branches_##op)(__VA_ARGS__) :	\
	static_call(lbr_stack_bts_##op)(__VA_ARGS__);						\
})

#endif /* _KERNEL_EVENTS_LBR_STACK_RECORDER_H */
