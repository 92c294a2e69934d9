; The test of `read_only_objects.rs`.

; The start of `dl_phdr_info`: where a file is loaded, its name, its program headers and their number.
%devicertl.file = type { i64, ptr, ptr, i16 }
; `Elf64_Phdr`: kind, flags, offset, address, physical address, bytes in the file and in memory, alignment.
%devicertl.segment = type { i32, i32, i64, i64, i64, i64, i64, i64 }

define i1 @__devicertl_is_read_only(ptr %object) {
  %found = call i32 @dl_iterate_phdr(ptr @devicertl_has_read_only, ptr %object)
  %is = icmp ne i32 %found, 0
  ret i1 %is
}

; 1 if `object` is in a segment of `file` that cannot be written, which ends the search.
define internal i32 @devicertl_has_read_only(ptr %file, i64 %bytes, ptr %object) {
entry:
  %loaded = load %devicertl.file, ptr %file
  %start = extractvalue %devicertl.file %loaded, 0
  %segments = extractvalue %devicertl.file %loaded, 2
  %count = extractvalue %devicertl.file %loaded, 3
  %address = ptrtoint ptr %object to i64
  %in_file = sub i64 %address, %start
  br label %next_segment
next_segment:
  %index = phi i16 [ 0, %entry ], [ %next, %test ]
  %is_done = icmp eq i16 %index, %count
  br i1 %is_done, label %absent, label %test
test:
  %next = add i16 %index, 1
  %slot = getelementptr %devicertl.segment, ptr %segments, i16 %index
  %segment = load %devicertl.segment, ptr %slot
  %kind = extractvalue %devicertl.segment %segment, 0
  %flags = extractvalue %devicertl.segment %segment, 1
  %first = extractvalue %devicertl.segment %segment, 3
  %size = extractvalue %devicertl.segment %segment, 6
  %offset = sub i64 %in_file, %first
  %is_inside = icmp ult i64 %offset, %size
  ; PT_LOAD without PF_W, or PT_GNU_RELRO, which is protected once it has been relocated.
  %is_loaded = icmp eq i32 %kind, 1
  %write_flag = and i32 %flags, 2
  %lacks_write = icmp eq i32 %write_flag, 0
  %is_constant = and i1 %is_loaded, %lacks_write
  %is_relocated = icmp eq i32 %kind, u0x6474e552
  %is_protected = or i1 %is_constant, %is_relocated
  %is_found = and i1 %is_inside, %is_protected
  br i1 %is_found, label %found, label %next_segment
found:
  ret i32 1
absent:
  ret i32 0
}

declare i32 @dl_iterate_phdr(ptr, ptr)
