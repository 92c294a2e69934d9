; The check of `stack.rs`. A local's address tells how deep the stack is, and is the same in all
; threads at a kernel's start, so one word for the block serves them all.

@__devicertl_stack_start = internal addrspace(3) global i32 poison, align 4
@__devicertl_stack_room = internal addrspace(3) global i32 poison, align 4
@__devicertl_overflow_is_claimed = internal addrspace(1) global i32 0, align 4
@__devicertl_overflow_message = internal addrspace(1) constant [66 x i8] c"devicertl: a thread's stack is full: formatting nests too deeply\0A\00"

define internal i32 @devicertl_stack_position() alwaysinline {
  %here = alloca i32, align 4
  %local = addrspacecast ptr %here to ptr addrspace(5)
  %position = ptrtoint ptr addrspace(5) %local to i32
  ret i32 %position
}

define void @devicertl_start_stack(i32 %room) alwaysinline {
  %start = call i32 @devicertl_stack_position()
  store atomic i32 %start, ptr addrspace(3) @__devicertl_stack_start monotonic, align 4
  store atomic i32 %room, ptr addrspace(3) @__devicertl_stack_room monotonic, align 4
  ret void
}

define void @devicertl_check_stack() alwaysinline {
  %position = call i32 @devicertl_stack_position()
  %start = load atomic i32, ptr addrspace(3) @__devicertl_stack_start monotonic, align 4
  %room = load atomic i32, ptr addrspace(3) @__devicertl_stack_room monotonic, align 4
  ; PTX does not say which way a stack grows.
  %distance = sub i32 %start, %position
  %used = call i32 @llvm.abs.i32(i32 %distance, i1 false)
  %is_full = icmp ugt i32 %used, %room
  br i1 %is_full, label %full, label %fits
full:
  call void @devicertl_stack_is_full()
  unreachable
fits:
  ret void
}

; One thread reports. The others wait for its trap, since theirs could cut off its output.
define internal void @devicertl_stack_is_full() cold noinline noreturn {
  br label %claim
claim:
  %taken = atomicrmw xchg ptr addrspace(1) @__devicertl_overflow_is_claimed, i32 1 monotonic
  %is_first = icmp eq i32 %taken, 0
  br i1 %is_first, label %report, label %wait
wait:
  call void @llvm.nvvm.nanosleep(i32 1000)
  br label %claim
report:
  call i32 @vprintf(ptr addrspacecast (ptr addrspace(1) @__devicertl_overflow_message to ptr), ptr null)
  call void @llvm.trap()
  unreachable
}

declare i32 @vprintf(ptr, ptr)
declare i32 @llvm.abs.i32(i32, i1)
declare void @llvm.nvvm.nanosleep(i32)
declare void @llvm.trap()
