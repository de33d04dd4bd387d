; Sends one wave's stay in a block. `form` is the low 16 bits of the header, which say whether it is an interval.

define internal void @__omniprobe_block(i64 %orders, i32 %site, i32 %form, i64 %entered.real, i64 %entered.cycles, i64 %ticks) {{probe}} {
entry:
  %on = icmp ne i64 %orders, 0
  br i1 %on, label %reserve, label %done
reserve:
  %descriptor = call i64 @__omniprobe_first64(i64 %orders)
  %mask = call i64 @llvm.amdgcn.ballot.i64(i1 true)
  %rank = call i32 @__omniprobe_rank(i64 %mask)
  %wave = call i32 @__omniprobe_wave(i64 %descriptor)
  %record = call ptr addrspace(1) @__omniprobe_reserve(i64 %descriptor, i32 %wave, i32 {{block_words}}, i32 %rank)
  %aborted = icmp eq ptr addrspace(1) %record, null
  br i1 %aborted, label %done, label %write
write:
  %entered = call i64 @__omniprobe_time(i64 %descriptor, i64 %entered.real, i64 %entered.cycles)
  call void @__omniprobe_put(ptr addrspace(1) %record, i32 {{body_word}}, i64 %ticks)
  call void @__omniprobe_publish(i64 %descriptor, ptr addrspace(1) %record, i32 %form, i32 %site, i32 %wave, i64 %mask, i64 %entered, i32 %rank)
  br label %done
done:
  ret void
}
