/* SPDX-License-Identifier: GPL-2.0 */
/* Calling a recorder from the switch path, with no indirect branch. */
#ifndef _KERNEL_EVENTS_LBR_STACK_RECORDER_H
#define _KERNEL_EVENTS_LBR_STACK_RECORDER_H

#include <linux/lbr_stack_hw.h>
#include <linux/static_call.h>

/* Each mode has a recorder, and call-stack mode may have a second. */
#define RECORDER_NONE	LBR_STACK_MODE_OFF
#define RECORDER_FAST	LBR_STACK_NR_MODES

#define DEFINE_RECORDER_CALL(name, op) \
	DEFINE_STATIC_CALL_NULL(lbr_stack_##name##_##op, *((struct lbr_stack_recorder *)NULL)->op)

/* Defines recorder_OP(id, ...), and bind_recorder_OP() to set it up at boot. */
#define DEFINE_RECORDER_OP(type, op, proto, args)					\
DEFINE_RECORDER_CALL(fast, op);								\
DEFINE_RECORDER_CALL(calls, op);							\
DEFINE_RECORDER_CALL(branches, op);							\
DEFINE_RECORDER_CALL(bts, op);								\
											\
static __always_inline type recorder_##op proto						\
{											\
	if (id == RECORDER_FAST)							\
		return static_call(lbr_stack_fast_##op) args;				\
	if (id == LBR_STACK_MODE_CALL_STACK)						\
		return static_call(lbr_stack_calls_##op) args;				\
	if (id == LBR_STACK_MODE_BRANCHES)						\
		return static_call(lbr_stack_branches_##op) args;			\
	return static_call(lbr_stack_bts_##op) args;					\
}											\
											\
static void __init bind_recorder_##op(int id, const struct lbr_stack_recorder *recorder) \
{											\
	if (id == RECORDER_FAST)							\
		static_call_update(lbr_stack_fast_##op, recorder->op);			\
	else if (id == LBR_STACK_MODE_CALL_STACK)					\
		static_call_update(lbr_stack_calls_##op, recorder->op);			\
	else if (id == LBR_STACK_MODE_BRANCHES)						\
		static_call_update(lbr_stack_branches_##op, recorder->op);		\
	else										\
		static_call_update(lbr_stack_bts_##op, recorder->op);			\
}

DEFINE_RECORDER_OP(bool, busy, (int id), ())
DEFINE_RECORDER_OP(void, enable, (int id), ())
DEFINE_RECORDER_OP(void, disable, (int id), ())
DEFINE_RECORDER_OP(bool, load, (int id, const struct lbr_stack_load *task), (task))
DEFINE_RECORDER_OP(void, collect, (int id, struct lbr_stack_delta *delta), (delta))

static inline const struct lbr_stack_recorder *recorder_of(int id)
{
	return id == RECORDER_FAST ? lbr_stack_hw.fast_calls : lbr_stack_hw.recorders[id];
}

static inline void __init bind_recorders(void)
{
	for (int id = RECORDER_NONE + 1; id <= RECORDER_FAST; id++) {
		const struct lbr_stack_recorder *recorder = recorder_of(id);

		if (!recorder)
			continue;

		bind_recorder_busy(id, recorder);
		bind_recorder_enable(id, recorder);
		bind_recorder_disable(id, recorder);
		bind_recorder_load(id, recorder);
		bind_recorder_collect(id, recorder);
	}
}

#endif /* _KERNEL_EVENTS_LBR_STACK_RECORDER_H */
