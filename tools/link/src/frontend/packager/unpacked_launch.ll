; The launch of `unpacked_launch.rs`.

; The start of libomptarget's `KernelArgsTy`: a version, a count, and arrays of that many words.
%devicertl.arguments = type { i32, i32, [6 x ptr] }

define i32 @__devicertl_launch(ptr %place, i64 %device, i32 %teams, i32 %threads, ptr %region, ptr %arguments) {
entry:
  %count_field = getelementptr %devicertl.arguments, ptr %arguments, i64 0, i32 1
  %arrays = getelementptr %devicertl.arguments, ptr %arguments, i64 0, i32 2
  %types_field = getelementptr ptr, ptr %arrays, i64 3
  %count = load i32, ptr %count_field
  %types = load ptr, ptr %types_field
  %most = mul i32 %count, 2
  %new_types = alloca i64, i32 %most
  ; For each new entry the old one that it repeats, and for each old one its new number from 1.
  %origins = alloca i32, i32 %most
  %numbers = alloca i32, i32 %count
  br label %entries

entries:
  %old = phi i32 [ 0, %entry ], [ %next, %keep ]
  %new = phi i32 [ 0, %entry ], [ %new_next, %keep ]
  %is_done = icmp eq i32 %old, %count
  br i1 %is_done, label %spread, label %read

read:
  %next = add i32 %old, 1
  %number = add i32 %new, 1
  %number_slot = getelementptr i32, ptr %numbers, i32 %old
  store i32 %number, ptr %number_slot
  %type_slot = getelementptr i64, ptr %types, i32 %old
  %type = load i64, ptr %type_slot
  ; The top 16 bits are MEMBER_OF: the number of an earlier entry, or 0.
  %wide_parent = lshr i64 %type, 48
  %parent_number = trunc i64 %wide_parent to i32
  %parent = sub i32 %parent_number, 1
  %is_member = icmp ule i32 %parent, %old
  br i1 %is_member, label %renumber, label %keep

renumber:
  %parent_slot = getelementptr i32, ptr %numbers, i32 %parent
  %new_parent = load i32, ptr %parent_slot
  %renumbered = call i64 @devicertl_member_of(i64 %type, i32 %new_parent)
  br label %keep

; Always writes a member after the entry. Unless that is needed, the next entry replaces it.
keep:
  %new_type = phi i64 [ %type, %read ], [ %renumbered, %renumber ]
  %new_type_slot = getelementptr i64, ptr %new_types, i32 %new
  store i64 %new_type, ptr %new_type_slot
  %origin_slot = getelementptr i32, ptr %origins, i32 %new
  store i32 %old, ptr %origin_slot
  ; PRIVATE without TARGET_PARAM is neither mapped nor passed.
  %member = call i64 @devicertl_member_of(i64 u0x80, i32 %number)
  %member_slot = getelementptr i64, ptr %new_types, i32 %number
  store i64 %member, ptr %member_slot
  %member_origin_slot = getelementptr i32, ptr %origins, i32 %number
  store i32 %old, ptr %member_origin_slot
  ; TO, TARGET_PARAM and PRIVATE, without LITERAL.
  %kind = and i64 %type, u0x1a1
  %is_packed = icmp eq i64 %kind, u0xa1
  %added = zext i1 %is_packed to i32
  %new_next = add i32 %number, %added
  br label %entries

spread:
  %array = phi i32 [ 0, %entries ], [ %next_array, %spread ]
  %field = getelementptr ptr, ptr %arrays, i32 %array
  %room = alloca i64, i32 %new
  call void @devicertl_spread(ptr %field, ptr %room, ptr %origins, i32 %new)
  %next_array = add i32 %array, 1
  %is_last = icmp eq i32 %next_array, 6
  br i1 %is_last, label %launch, label %spread

launch:
  store i32 %new, ptr %count_field
  store ptr %new_types, ptr %types_field
  %status = call i32 @__tgt_target_kernel(ptr %place, i64 %device, i32 %teams, i32 %threads, ptr %region, ptr %arguments)
  ret i32 %status
}

define internal i64 @devicertl_member_of(i64 %type, i32 %number) {
  %wide = zext i32 %number to i64
  %parent = shl i64 %wide, 48
  %flags = and i64 %type, u0x0000ffffffffffff
  %member = or i64 %flags, %parent
  ret i64 %member
}

; Replaces the array at `field`, if there is one, by its words at the `count` `origins`.
define internal void @devicertl_spread(ptr %field, ptr %room, ptr %origins, i32 %count) {
entry:
  %words = load ptr, ptr %field
  %is_absent = icmp eq ptr %words, null
  br i1 %is_absent, label %done, label %replace
replace:
  store ptr %room, ptr %field
  br label %next_word
next_word:
  %index = phi i32 [ 0, %replace ], [ %next, %copy ]
  %is_done = icmp eq i32 %index, %count
  br i1 %is_done, label %done, label %copy
copy:
  %origin_slot = getelementptr i32, ptr %origins, i32 %index
  %origin = load i32, ptr %origin_slot
  %from = getelementptr i64, ptr %words, i32 %origin
  %word = load i64, ptr %from
  %to = getelementptr i64, ptr %room, i32 %index
  store i64 %word, ptr %to
  %next = add i32 %index, 1
  br label %next_word
done:
  ret void
}

declare i32 @__tgt_target_kernel(ptr, i64, i32, i32, ptr, ptr)
