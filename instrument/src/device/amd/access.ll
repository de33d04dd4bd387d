; Counts one wave's access, or sends it in the shortest form that holds it.
;
; `shape` and `group` are those of `Shape` in shape.rs. Everything but the address and `%orders` is the same in all lanes.

define internal void @__omniprobe_access(i64 %orders, i64 %address, i32 %site.each, i32 %shape.each, i32 %group) {{probe}} {
entry:
  %on = icmp ne i64 %orders, 0
  br i1 %on, label %start, label %done
start:
  %descriptor = call i64 @__omniprobe_first64(i64 %orders)
  %site = call i32 @llvm.amdgcn.readfirstlane(i32 %site.each)
  %shape = call i32 @llvm.amdgcn.readfirstlane(i32 %shape.each)
  %mask = call i64 @llvm.amdgcn.ballot.i64(i1 true)
  %lane = call i32 @__omniprobe_rank(i64 -1)
  %rank = call i32 @__omniprobe_rank(i64 %mask)
  %base = call i64 @__omniprobe_first64(i64 %address)
  %distance = sub i64 %address, %base
  %offset = trunc i64 %distance to i32
  ; Offsets are kept below 2^30, so that sums of them cannot overflow.
  %biased = add i64 %distance, 1073741824
  %is.far = icmp uge i64 %biased, 2147483648
  %far = call i64 @llvm.amdgcn.ballot.i64(i1 %is.far)
  %near = icmp eq i64 %far, 0
  %counters = call i64 @__omniprobe_field64(i64 %descriptor, i64 {{Descriptor.counters}})
  %may.count = icmp ne i64 %counters, 0
  %tries = and i1 %may.count, %near
  br i1 %tries, label %count, label %send
count:
  %counted = call i1 @__omniprobe_count(i64 %descriptor, i64 %counters, i32 %site, i32 %shape, i32 %group, i64 %base, i32 %offset, i64 %mask, i32 %lane, i32 %rank)
  br i1 %counted, label %done, label %send
send:
  %real.ticks = {{real_time}}
  %cycles = call i64 @llvm.readcyclecounter()
  %first.wide = call i64 @llvm.cttz.i64(i64 %mask, i1 true)
  %first = trunc i64 %first.wide to i32
  %lowest = sub i64 %mask, 1
  %others = and i64 %mask, %lowest
  %alone = icmp eq i64 %others, 0
  %sample = select i1 %alone, i64 %mask, i64 %others
  %second.wide = call i64 @llvm.cttz.i64(i64 %sample, i1 true)
  %second = trunc i64 %second.wide to i32
  %step = call i32 @llvm.amdgcn.readlane(i32 %offset, i32 %second)
  %gap = sub i32 %second, %first
  %adjacent = icmp ule i32 %gap, 1
  br i1 %adjacent, label %judge, label %divide
divide:
  %quotient = sdiv i32 %step, %gap
  br label %judge
judge:
  %stride.narrow = phi i32 [ %step, %send ], [ %quotient, %divide ]
  %stride = sext i32 %stride.narrow to i64
  %steps.narrow = sub i32 %lane, %first
  %steps = sext i32 %steps.narrow to i64
  %expected = mul i64 %steps, %stride
  %strays = icmp ne i64 %distance, %expected
  %stray = call i64 @llvm.amdgcn.ballot.i64(i1 %strays)
  %regular = icmp eq i64 %stray, 0
  %unused.wide = call i64 @llvm.ctlz.i64(i64 %mask, i1 true)
  %unused = trunc i64 %unused.wide to i32
  %offset.halves = sub i32 {{wave_offsets_dwords_rounded}}, %unused
  %offset.words = lshr i32 %offset.halves, 1
  %address.words = sub i32 {{wave_addresses_words}}, %unused
  %offset.form = or i32 %offset.words, {{offsets_kind}}
  %address.form = or i32 %address.words, {{addresses_kind}}
  %irregular.form = select i1 %near, i32 %offset.form, i32 %address.form
  %spaceless = select i1 %regular, i32 {{strided_form}}, i32 %irregular.form
  %space = and i32 %shape, {{lds_bit}}
  %form = or i32 %spaceless, %space
  %words = and i32 %form, {{words_mask}}
  %wave = call i32 @__omniprobe_wave(i64 %descriptor)
  %record = call ptr addrspace(1) @__omniprobe_reserve(i64 %descriptor, i32 %wave, i32 %words, i32 %rank)
  %aborted = icmp eq ptr addrspace(1) %record, null
  br i1 %aborted, label %done, label %write
write:
  br i1 %regular, label %strided, label %irregular
strided:
  %before = mul i64 %first.wide, %stride
  %origin = sub i64 %base, %before
  call void @__omniprobe_put(ptr addrspace(1) %record, i32 {{body_word}}, i64 %origin)
  call void @__omniprobe_put(ptr addrspace(1) %record, i32 {{after_base_word}}, i64 %stride)
  br label %publish
irregular:
  br i1 %near, label %offsets, label %addresses
offsets:
  call void @__omniprobe_put(ptr addrspace(1) %record, i32 {{body_word}}, i64 %base)
  %half = add i32 %lane, {{after_base_dword}}
  %place = getelementptr i32, ptr addrspace(1) %record, i32 %half
  store atomic i32 %offset, ptr addrspace(1) %place monotonic, align 4
  br label %publish
addresses:
  %word = add i32 %lane, {{body_word}}
  call void @__omniprobe_put(ptr addrspace(1) %record, i32 %word, i64 %address)
  br label %publish
publish:
  %time = call i64 @__omniprobe_time(i64 %descriptor, i64 %real.ticks, i64 %cycles)
  call void @__omniprobe_publish(i64 %descriptor, ptr addrspace(1) %record, i32 %form, i32 %site, i32 %wave, i64 %mask, i64 %time, i32 %rank)
  br label %done
done:
  ret void
}
