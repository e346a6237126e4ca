// SPDX-License-Identifier: GPL-2.0
/*
 * Reading current's memory for a proof, without a fault and without waiting. A proof
 * follows words that only look like addresses, so it reads through the page and never
 * through the mapping, which might be a device's.
 */

#include <linux/fadvise.h>
#include <linux/file.h>
#include <linux/highmem.h>
#include <linux/mm.h>
#include <linux/pagemap.h>
#include <linux/sizes.h>
#include <linux/uprobes.h>

#include "internal.h"

#define READ_AHEAD	SZ_64K

void lbr_stack_with_vma(struct mm_struct *mm, unsigned long addr,
			void (*fn)(struct vm_area_struct *vma, unsigned long addr, void *arg),
			void *arg)
{
	struct vm_area_struct *vma = lock_vma_under_rcu(mm, addr);

	if (vma) {
		fn(vma, addr, arg);
		vma_end_read(vma);
	} else if (mmap_read_trylock(mm)) {
		vma = vma_lookup(mm, addr);
		if (vma)
			fn(vma, addr, arg);
		mmap_read_unlock(mm);
	}
}

static bool is_code_in_file(struct vm_area_struct *vma)
{
	return vma->vm_file && !is_vm_hugetlb_page(vma) &&
	       (vma->vm_flags & (VM_READ | VM_EXEC | VM_SPECIAL)) == (VM_READ | VM_EXEC);
}

struct file_peek {
	struct lbr_query	*query;
	void			*buf;
	size_t			size;
	bool			done;
};

static void lbr_stack_peek_page_cache(struct vm_area_struct *vma, unsigned long addr, void *arg)
{
	struct file_peek *peek = arg;
	struct folio *folio;
	pgoff_t index;

	if (!is_code_in_file(vma))
		return;

	index = linear_page_index(vma, addr);
	folio = filemap_get_folio(vma->vm_file->f_mapping, index);
	if (!IS_ERR(folio)) {
		peek->done = folio_test_uptodate(folio) && !folio_contain_hwpoisoned_page(folio);
		if (peek->done)
			memcpy_from_page(peek->buf, folio_file_page(folio, index),
					 offset_in_page(addr), peek->size);
		folio_put(folio);
	}

	if (!peek->done && !peek->query->missing)
		peek->query->missing = addr;
}

/* Code as its file has it. After a fork, most of it is not mapped until it runs. */
bool lbr_stack_peek_file(struct lbr_query *query, unsigned long addr, void *buf, size_t size)
{
	struct file_peek peek = { query, buf, size };

	if (query->may_lock)
		lbr_stack_with_vma(current->mm, addr, lbr_stack_peek_page_cache, &peek);
	return peek.done;
}

static bool lbr_stack_peek_mapped(unsigned long addr, void *buf, size_t size)
{
	struct page *page;

	if (addr < PAGE_SIZE || addr >= TASK_SIZE_MAX || !get_user_page_fast_only(addr, 0, &page))
		return false;

	memcpy_from_page(buf, page, offset_in_page(addr), size);
	put_page(page);
	return true;
}

bool lbr_stack_peek(struct lbr_query *query, unsigned long addr, void *buf, size_t size)
{
	if (lbr_stack_peek_mapped(addr, buf, size))
		return true;
	if (addr < PAGE_SIZE || addr >= TASK_SIZE_MAX)
		return false;

	/* It may be there for a capture that can look. */
	if (!query->may_lock)
		query->missing = addr;
	return lbr_stack_peek_file(query, addr, buf, size);
}

/* Is the code at @addr in anonymous memory, or in a file that is also mapped for writing? */
bool lbr_stack_is_rewritable(unsigned long addr)
{
	struct address_space *mapping;
	struct page *page;
	bool rewritable;

	if (addr >= TASK_SIZE_MAX || !get_user_page_fast_only(addr, 0, &page))
		return false;

	scoped_guard(rcu) {
		mapping = folio_mapping(page_folio(page));
		rewritable = PageAnon(page) || (mapping && mapping_writably_mapped(mapping));
	}
	put_page(page);
	return rewritable;
}

static bool lbr_stack_peek_word(const struct lbr_query *query, unsigned long addr,
				unsigned long *word)
{
	u32 half;

	if (addr % query->word_size)
		return false;
	if (query->word_size == sizeof(*word))
		return lbr_stack_peek_mapped(addr, word, sizeof(*word));
	if (!lbr_stack_peek_mapped(addr, &half, sizeof(half)))
		return false;

	*word = half;
	return true;
}

/* A uretprobe puts its trampoline in a slot, and keeps the return address that was there. */
unsigned long lbr_stack_unprobe(unsigned long slot, unsigned long word)
{
#ifdef CONFIG_UPROBES
	struct return_instance *instance;
	int left = MAX_URETPROBE_DEPTH;

	if (!current->utask || word != uprobe_get_trampoline_vaddr())
		return word;

	for (instance = READ_ONCE(current->utask->return_instances); instance && left--;
	     instance = instance->next) {
		if (instance->stack == slot)
			return instance->orig_ret_vaddr;
	}
#endif
	return word;
}

bool lbr_stack_peek_slot(const struct lbr_query *query, unsigned long slot, unsigned long *word)
{
	if (!lbr_stack_peek_word(query, slot, word))
		return false;

	*word = lbr_stack_unprobe(slot, *word);
	return true;
}

/* Where @step leads from the query's place. */
bool lbr_stack_find_slot(const struct lbr_query *query, struct lbr_step step, unsigned long *slot)
{
	*slot = (step.kind == LBR_STEP_SP ? query->place.sp : query->place.fp) + step.offset;

	if (step.kind == LBR_STEP_REALIGNED) {
		if (!lbr_stack_peek_word(query, *slot, slot))
			return false;
		*slot -= query->word_size;
	}

	return *slot >= query->place.sp;
}

struct code_file {
	struct file	*file;
	loff_t		offset;
};

static void lbr_stack_get_code_file(struct vm_area_struct *vma, unsigned long addr, void *arg)
{
	struct code_file *code = arg;

	if (is_code_in_file(vma)) {
		code->file = get_file(vma->vm_file);
		code->offset = (loff_t)linear_page_index(vma, addr) << PAGE_SHIFT;
	}
}

/* Starts to bring code that has been evicted back to the page cache. May sleep. */
void lbr_stack_read_ahead(unsigned long addr)
{
	struct code_file code = { };

	lbr_stack_with_vma(current->mm, addr, lbr_stack_get_code_file, &code);
	if (!code.file)
		return;

	vfs_fadvise(code.file, round_down(code.offset, READ_AHEAD), READ_AHEAD,
		    POSIX_FADV_WILLNEED);
	fput(code.file);
}
