/* SPDX-License-Identifier: GPL-2.0 */
/* Per-task branch records: what an architecture provides. */
#ifndef _LINUX_LBR_STACK_HW_H
#define _LINUX_LBR_STACK_HW_H

#include <linux/init.h>
#include <uapi/linux/lbr_stack.h>

#define LBR_STACK_MAX_DEPTH	32	/* of any ring */
#define LBR_STACK_NR_MODES	(LBR_STACK_MODE_BTS + 1)

/* Laid out like a BTS record, so that a trace buffer needs no copy. */
struct lbr_stack_branch {
	u64	from;
	u64	to;
	u64	unused;
};

/**
 * struct lbr_stack_delta - what a task did since its recorder was loaded
 * @branches: oldest first. In call-stack mode, the new calls that are still open.
 * @nr: length of @branches
 * @returns: how many of the calls that were open at the load have returned
 * @lost: how @branches connect to what came before is unknown, as is @returns
 */
struct lbr_stack_delta {
	struct lbr_stack_branch	*branches;
	unsigned int		nr;
	unsigned int		returns;
	bool			lost;
};

/**
 * struct lbr_stack_load - the task that is about to run
 * @depth: how many calls it can return from, or UINT_MAX if that is unknown
 * @same: it was the last that this CPU collected from, and nothing has changed
 * @slept: the CPU may have been in a sleep state since the last load
 * @kernel: record its kernel branches too, if the recorder can
 */
struct lbr_stack_load {
	unsigned int	depth;
	bool		same;
	bool		slept;
	bool		kernel;
};

/**
 * struct lbr_stack_recorder - one way to drive the hardware
 * @get: optional: set up what a record needs. May sleep.
 * @put: optional: undo @get. May sleep.
 * @busy: does another user have the hardware?
 * @claim: take the hardware, in whatever state it is
 * @release: stop, and leave no trace for the next user. Also called in a panic.
 * @enable: record user branches. Also called from NMI, while enabled.
 * @disable: stop recording, and keep the hardware's contents
 * @load: prepare for a task. Returns true if that took a restore.
 * @collect: say what that task did. Follows each @load once.
 *
 * All but @get and @put act on this CPU, with interrupts off.
 */
struct lbr_stack_recorder {
	int	(*get)(void);
	void	(*put)(void);
	bool	(*busy)(void);
	void	(*claim)(void);
	void	(*release)(void);
	void	(*enable)(void);
	void	(*disable)(void);
	bool	(*load)(const struct lbr_stack_load *task);
	void	(*collect)(struct lbr_stack_delta *delta);
};

/**
 * struct lbr_stack_hw - what this machine has
 * @source: the kind of hardware
 * @depth: entries in its ring
 * @recorders: by mode, NULL for a mode that it lacks
 * @fast_calls: optional: a cheaper recorder for call-stack mode
 */
struct lbr_stack_hw {
	enum lbr_stack_source		source;
	unsigned int			depth;
	const struct lbr_stack_recorder	*recorders[LBR_STACK_NR_MODES];
	const struct lbr_stack_recorder	*fast_calls;
};

/* Fills in @hw, which is zeroed, once the PMU driver is up. */
void __init arch_lbr_stack_probe(struct lbr_stack_hw *hw);

/* Move a full trace buffer to the running task's record, and go on. Safe in NMI. */
void lbr_stack_drain(void);

#endif /* _LINUX_LBR_STACK_HW_H */
