// SPDX-License-Identifier: GPL-2.0
/* A KVM guest's branches never get into the record of the thread that runs it. */
#include <fcntl.h>
#include <linux/kvm.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "lib/harness.h"
#include "lib/label.h"

/* NOLINTBEGIN(bugprone-suspicious-semicolon): the harness's checks end in an empty loop */

#define GUEST_CODE	0x1000
#define GUEST_SIZE	0x4000
#define RUNS		20

#define CR0_PROTECTED	0x1
#define FLAGS_USER_IO	0x3002
#define USER_RING	3

/* 32-bit code. Each run leaves one more call open. */
static const unsigned char guest_code[] = {
	0xb9, 0x40, 0, 0, 0,	/* 1: mov $64, %ecx */
	0xe2, 0xfe,		/*    loop . */
	0xe8, 0x01, 0, 0, 0,	/*    call 2f */
	0xf4,			/*    hlt */
	0xe6, 0x10,		/* 2: out %al, $0x10 */
	0xeb, 0xef,		/*    jmp 1b */
};

static int checked(int result, const char *what)
{
	if (result < 0)
		die("%s: %m", what);
	return result;
}

#define kvm_ioctl(fd, request, argument) checked(ioctl(fd, request, argument), #request)

/* The guest runs in the user's ring, since we record no other. */
static void set_registers(int vcpu)
{
	struct kvm_regs regs = { .rip = GUEST_CODE, .rsp = GUEST_SIZE, .rflags = FLAGS_USER_IO };
	struct kvm_segment segment = {
		.limit = UINT32_MAX, .selector = 8 | USER_RING, .type = 11, .present = 1,
		.dpl = USER_RING, .db = 1, .s = 1, .g = 1,
	};
	struct kvm_sregs sregs;

	kvm_ioctl(vcpu, KVM_GET_SREGS, &sregs);
	sregs.cr0 |= CR0_PROTECTED;
	sregs.cs = segment;
	segment.selector = 16 | USER_RING;
	segment.type = 3;
	sregs.ss = segment;
	sregs.ds = segment;
	sregs.es = segment;
	kvm_ioctl(vcpu, KVM_SET_SREGS, &sregs);
	kvm_ioctl(vcpu, KVM_SET_REGS, &regs);
}

static int create_vcpu(void)
{
	int kvm = checked(open("/dev/kvm", O_RDWR), "/dev/kvm");
	int vm = kvm_ioctl(kvm, KVM_CREATE_VM, 0), vcpu;
	char *memory = shared_memory(GUEST_SIZE);
	struct kvm_userspace_memory_region region = {
		.memory_size = GUEST_SIZE,
		.userspace_addr = (uintptr_t)memory,
	};

	memcpy(memory + GUEST_CODE, guest_code, sizeof(guest_code));
	kvm_ioctl(vm, KVM_SET_USER_MEMORY_REGION, &region);
	vcpu = kvm_ioctl(vm, KVM_CREATE_VCPU, 0);
	set_registers(vcpu);
	return vcpu;
}

FIXTURE(host) {
	struct capture capture;
};

FIXTURE_VARIANT(host) {
	const char *mode;
};

FIXTURE_VARIANT_ADD(host, calls) { "call-stack" };
FIXTURE_VARIANT_ADD(host, branches) { "branches" };
FIXTURE_VARIANT_ADD(host, bts) { "bts" };

FIXTURE_SETUP(host)
{
	test_begin(_metadata);
	require_mode(variant->mode);
	require_file("/dev/kvm", "CONFIG_KVM, and a CPU that can run guests");
}

FIXTURE_TEARDOWN(host)
{
	cleanup_run();
}

/* With no other branch in between, so that even a short ring still has the guest's. */
static noinline void run_guest_and_freeze(int vcpu, int freeze)
{
	long nr = SYS_ioctl;

	asm volatile("syscall\n"
		     "jump_after_guest: jmp 1f\n"
		     "ud2\n1:"
		     : "+a"(nr) : "D"(vcpu), "S"(KVM_RUN), "d"(0) : "rcx", "r11", "memory");
	nr = SYS_write;
	asm volatile("syscall" : "+a"(nr) : "D"(freeze), "S"("1"), "d"(1) : "rcx", "r11", "memory");
}

TEST_F(host, record_has_only_its_own_branches)
{
	int vcpu = create_vcpu(), freeze = open(thread_file(gettid(), "lbr_freeze"), O_WRONLY);
	const struct kvm_run *run = mmap(NULL, sizeof(*run), PROT_READ, MAP_SHARED, vcpu, 0);
	struct capture *capture = &self->capture;

	ASSERT_NE(MAP_FAILED, run);
	arm_thread(gettid(), variant->mode);
	for (int i = 0; i < RUNS; i++) {
		run_guest_and_freeze(vcpu, freeze);
		ASSERT_EQ(KVM_EXIT_IO, run->exit_reason);
		capture_read(capture, gettid());
		ASSERT_GT(capture->nr, 0);
		for (int entry = 0; entry < capture->nr; entry++)
			ASSERT_GE(capture->entries[entry].from, GUEST_SIZE) capture_print(capture);

		/* Recording has started again. */
		ASSERT_TRUE(strcmp(variant->mode, "call-stack") ?
			    capture->entries[0].from == label_address("jump_after_guest") :
			    !(capture->flags & FLAGS_INCOMPLETE));
		ASSERT_EQ(1, write(freeze, "0", 1));
	}
}

/* NOLINTEND(bugprone-suspicious-semicolon) */

TEST_HARNESS_MAIN
