; What all probes share: reading the Descriptor, the workgroup filter, and the wave's side of a ring.
;
; Names in double braces are filled in by amd/probe.rs. No optimiser is sure to run after the pass, so this is written
; as it should be compiled. `%orders` is the Descriptor's address, or 0 in a lane that is to send nothing.
;
; Masks have 64 bits for waves of either size. In a wave of 32, a ballot leaves the upper half empty.

declare i64 @llvm.amdgcn.ballot.i64(i1)
declare i32 @llvm.amdgcn.ds.bpermute(i32, i32)
declare i1 @llvm.amdgcn.is.private(ptr)
declare i1 @llvm.amdgcn.is.shared(ptr)
declare i32 @llvm.amdgcn.mbcnt.hi(i32, i32)
declare i32 @llvm.amdgcn.mbcnt.lo(i32, i32)
declare i32 @llvm.amdgcn.readfirstlane(i32)
declare i32 @llvm.amdgcn.readlane(i32, i32)
declare i32 @llvm.amdgcn.s.getreg(i32)
declare void @llvm.amdgcn.s.sleep(i32)
declare void @llvm.amdgcn.sched.barrier(i32)
declare i32 @llvm.amdgcn.wavefrontsize()
declare i32 @llvm.amdgcn.workgroup.id.x()
declare i32 @llvm.amdgcn.workgroup.id.y()
declare i32 @llvm.amdgcn.workgroup.id.z()
declare i32 @llvm.amdgcn.workitem.id.x()
declare i32 @llvm.amdgcn.workitem.id.y()
declare i32 @llvm.amdgcn.workitem.id.z()
declare i64 @llvm.ctlz.i64(i64, i1)
declare i64 @llvm.ctpop.i64(i64)
declare i32 @llvm.cttz.i32(i32, i1)
declare i64 @llvm.cttz.i64(i64, i1)
declare i64 @llvm.readcyclecounter()
declare i32 @llvm.umax.i32(i32, i32)
declare i32 @llvm.umin.i32(i32, i32)

define internal i32 @__omniprobe_field32(i64 %descriptor, i64 %offset) {{inline}} {
  %base = inttoptr i64 %descriptor to ptr addrspace(4)
  %field = getelementptr i8, ptr addrspace(4) %base, i64 %offset
  %value = load i32, ptr addrspace(4) %field, align 4
  ret i32 %value
}

define internal i64 @__omniprobe_field64(i64 %descriptor, i64 %offset) {{inline}} {
  %base = inttoptr i64 %descriptor to ptr addrspace(4)
  %field = getelementptr i8, ptr addrspace(4) %base, i64 %offset
  %value = load i64, ptr addrspace(4) %field, align 8
  ret i64 %value
}

; The address `index * stride` bytes past `base`.
define internal ptr addrspace(1) @__omniprobe_element(i64 %base, i32 %index, i32 %stride) {{inline}} {
  %index.wide = zext i32 %index to i64
  %stride.wide = zext i32 %stride to i64
  %offset = mul i64 %index.wide, %stride.wide
  %address = add i64 %base, %offset
  %pointer = inttoptr i64 %address to ptr addrspace(1)
  ret ptr addrspace(1) %pointer
}

define internal i64 @__omniprobe_pair(i32 %low, i32 %high) {{inline}} {
  %half = insertelement <2 x i32> poison, i32 %low, i32 0
  %both = insertelement <2 x i32> %half, i32 %high, i32 1
  %word = bitcast <2 x i32> %both to i64
  ret i64 %word
}

; The first active lane's value.
define internal i64 @__omniprobe_first64(i64 %value) {{inline}} {
  %both = bitcast i64 %value to <2 x i32>
  %low = extractelement <2 x i32> %both, i32 0
  %high = extractelement <2 x i32> %both, i32 1
  %low.first = call i32 @llvm.amdgcn.readfirstlane(i32 %low)
  %high.first = call i32 @llvm.amdgcn.readfirstlane(i32 %high)
  %word = call i64 @__omniprobe_pair(i32 %low.first, i32 %high.first)
  ret i64 %word
}

; How many lanes of `mask` come before this one.
define internal i32 @__omniprobe_rank(i64 %mask) {{inline}} {
  %both = bitcast i64 %mask to <2 x i32>
  %low = extractelement <2 x i32> %both, i32 0
  %high = extractelement <2 x i32> %both, i32 1
  %some = call i32 @llvm.amdgcn.mbcnt.lo(i32 %low, i32 0)
  %all = call i32 @llvm.amdgcn.mbcnt.hi(i32 %high, i32 %some)
  ret i32 %all
}

; x + size.x * (y + size.y * z), for the sizes at `offset` in the Descriptor.
define internal i32 @__omniprobe_flatten(i64 %descriptor, i64 %offset, i32 %x, i32 %y, i32 %z) {{inline}} {
  %offset.y = add i64 %offset, 4
  %size.x = call i32 @__omniprobe_field32(i64 %descriptor, i64 %offset)
  %size.y = call i32 @__omniprobe_field32(i64 %descriptor, i64 %offset.y)
  %planes = mul i32 %z, %size.y
  %row = add i32 %planes, %y
  %rows = mul i32 %row, %size.x
  %flat = add i32 %rows, %x
  ret i32 %flat
}

define internal i32 @__omniprobe_workgroup(i64 %descriptor) {{inline}} {
  %x = call i32 @llvm.amdgcn.workgroup.id.x()
  %y = call i32 @llvm.amdgcn.workgroup.id.y()
  %z = call i32 @llvm.amdgcn.workgroup.id.z()
  %flat = call i32 @__omniprobe_flatten(i64 %descriptor, i64 {{Descriptor.grid}}, i32 %x, i32 %y, i32 %z)
  ret i32 %flat
}

; Picks rings and copies of the counters. It is a hash, because sampling keeps every nth workgroup.
define internal i32 @__omniprobe_spread(i64 %descriptor) {{inline}} {
  %workgroup = call i32 @__omniprobe_workgroup(i64 %descriptor)
  %mixed = mul i32 %workgroup, -1640531535
  %spread = lshr i32 %mixed, 16
  ret i32 %spread
}

define internal i1 @__omniprobe_within(i64 %descriptor, i64 %axis, i32 %index) {{inline}} {
  %offset.start = add i64 %axis, {{Descriptor.filter.start}}
  %offset.end = add i64 %axis, {{Descriptor.filter.end}}
  %start = call i32 @__omniprobe_field32(i64 %descriptor, i64 %offset.start)
  %end = call i32 @__omniprobe_field32(i64 %descriptor, i64 %offset.end)
  %after = icmp uge i32 %index, %start
  %before = icmp ult i32 %index, %end
  %within = and i1 %after, %before
  ret i1 %within
}

; Opens a clone, and gives its `%orders`. It has no branch, so that the clone keeps the blocks of the original.
define internal i64 @__omniprobe_enter(ptr addrspace(1) %pointer, i32 %offered) {{inline}} {
  %descriptor = ptrtoint ptr addrspace(1) %pointer to i64
  %x = call i32 @llvm.amdgcn.workgroup.id.x()
  %y = call i32 @llvm.amdgcn.workgroup.id.y()
  %z = call i32 @llvm.amdgcn.workgroup.id.z()
  %in.x = call i1 @__omniprobe_within(i64 %descriptor, i64 0, i32 %x)
  %in.y = call i1 @__omniprobe_within(i64 %descriptor, i64 4, i32 %y)
  %in.z = call i1 @__omniprobe_within(i64 %descriptor, i64 8, i32 %z)
  %workgroup = call i32 @__omniprobe_workgroup(i64 %descriptor)
  %every = call i32 @__omniprobe_field32(i64 %descriptor, i64 {{Descriptor.filter.sample_every}})
  %period = call i32 @llvm.umax.i32(i32 %every, i32 1)
  %phase = urem i32 %workgroup, %period
  %sampled = icmp eq i32 %phase, 0
  %wanted = call i32 @__omniprobe_field32(i64 %descriptor, i64 {{Descriptor.probes}})
  %served = and i32 %wanted, %offered
  %on = icmp ne i32 %served, 0
  %in.xy = and i1 %in.x, %in.y
  %in.xyz = and i1 %in.xy, %in.z
  %kept = and i1 %in.xyz, %sampled
  %probing = and i1 %kept, %on
  %orders = select i1 %probing, i64 %descriptor, i64 0
  ret i64 %orders
}

; Log2 of the wave's lanes. The back end makes a constant of it.
define internal i32 @__omniprobe_wave_shift() {{inline}} {
  %lanes = call i32 @llvm.amdgcn.wavefrontsize()
  %shift = call i32 @llvm.cttz.i32(i32 %lanes, i1 true)
  ret i32 %shift
}

; The wave's number in its workgroup.
define internal i32 @__omniprobe_wave(i64 %descriptor) {{inline}} {
  %x = call i32 @llvm.amdgcn.workitem.id.x()
  %y = call i32 @llvm.amdgcn.workitem.id.y()
  %z = call i32 @llvm.amdgcn.workitem.id.z()
  %thread = call i32 @__omniprobe_flatten(i64 %descriptor, i64 {{Descriptor.workgroup_size}}, i32 %x, i32 %y, i32 %z)
  %first = call i32 @llvm.amdgcn.readfirstlane(i32 %thread)
  %shift = call i32 @__omniprobe_wave_shift()
  %wave = lshr i32 %first, %shift
  ret i32 %wave
}

; Adds in the lane of rank 0 and gives every lane the old value. With the rank in the address, LLVM does not wrap the
; atomic in a reduction over lanes.
define internal i64 @__omniprobe_add_once(ptr addrspace(1) %word, i64 %amount, i32 %rank) {{inline}} {
entry:
  %leads = icmp eq i32 %rank, 0
  %own = getelementptr i64, ptr addrspace(1) %word, i32 %rank
  br i1 %leads, label %add, label %share
add:
  %old = atomicrmw add ptr addrspace(1) %own, i64 %amount syncscope("agent") monotonic, align 8
  br label %share
share:
  %mine = phi i64 [ %old, %add ], [ 0, %entry ]
  %shared = call i64 @__omniprobe_first64(i64 %mine)
  ret i64 %shared
}

; A record's time, from readings of both clocks. Each die counts its own cycles, but all share the real-time clock.
; If its period is not known, cycles must do, unless their counter is too short.
define internal i64 @__omniprobe_time(i64 %descriptor, i64 %real.ticks, i64 %cycles) {{inline}} {
  %period = call i32 @__omniprobe_field32(i64 %descriptor, i64 {{AmdDescriptor.tick_nanoseconds}})
  %period.wide = zext i32 %period to i64
  %nanoseconds = mul i64 %real.ticks, %period.wide
  %known = icmp ne i32 %period, 0
  %unscaled = select i1 {{has_short_counter}}, i64 %real.ticks, i64 %cycles
  %time = select i1 %known, i64 %nanoseconds, i64 %unscaled
  ret i64 %time
}

; The ring's protocol asks for an acquire of the cursor and a release of the header. LLVM's own would invalidate and
; write back whole caches for each record, since they must order all of the program's memory. Only the ring needs it,
; and by the memory models in LLVM's "User Guide for AMDGPU Backend", less will do:
;
; - The ring is fine-grained host memory, and every access to it is atomic with system scope. No cache serves such a load
;   or keeps such a store: on gfx90a, gfx10 and gfx11 the nearer caches write through and this memory bypasses L2, and
;   on gfx942 and gfx12 the instruction names the scope. So there is nothing to write back, and of a release only its
;   wait for earlier stores is left.
; - An acquire invalidates caches for the sake of later loads, and a wave never loads from the ring. Its stores cannot
;   overtake the load of the cursor, because it branches on the value and a GPU does not store speculatively.

; Takes a ticket and waits for room. Gives the record's place, or null once the host has given up.
;
; All lanes wait together, so no branch here diverges. The word after the ring's head holds a cursor that some wave has
; seen, which saves reading across the link until the ring comes round. An old value there only costs such a read.
; A waiting wave sleeps twice as long after each look, so that thousands of them leave the link to those that can write.
define internal ptr addrspace(1) @__omniprobe_reserve(i64 %descriptor, i32 %wave, i32 %words, i32 %rank) {{inline}} {
entry:
  %spread = call i32 @__omniprobe_spread(i64 %descriptor)
  %choice = add i32 %spread, %wave
  %ring.mask = call i32 @__omniprobe_field32(i64 %descriptor, i64 {{Descriptor.ring_mask}})
  %ring = and i32 %choice, %ring.mask
  %tickets = call i64 @__omniprobe_field64(i64 %descriptor, i64 {{Descriptor.tickets}})
  %head = call ptr addrspace(1) @__omniprobe_element(i64 %tickets, i32 %ring, i32 {{tickets_bytes}})
  %bytes = shl i32 %words, 3
  %bytes.wide = zext i32 %bytes to i64
  %ticket = call i64 @__omniprobe_add_once(ptr addrspace(1) %head, i64 %bytes.wide, i32 %rank)
  %capacity = call i32 @__omniprobe_field32(i64 %descriptor, i64 {{Descriptor.ring_bytes}})
  %capacity.wide = zext i32 %capacity to i64
  %end = add i64 %ticket, %bytes.wide
  %needed = sub i64 %end, %capacity.wide
  %copy = getelementptr i64, ptr addrspace(1) %head, i64 1
  %known.each = load atomic i64, ptr addrspace(1) %copy syncscope("agent") monotonic, align 8
  %known = call i64 @__omniprobe_first64(i64 %known.each)
  %fits = icmp sle i64 %needed, %known
  br i1 %fits, label %room, label %look
look:
  %naps = phi i32 [ 1, %entry ], [ %naps.next, %awake ]
  %cursors = call i64 @__omniprobe_field64(i64 %descriptor, i64 {{Descriptor.cursors}})
  %cursor = call ptr addrspace(1) @__omniprobe_element(i64 %cursors, i32 %ring, i32 {{cursor_stride}})
  %seen.each = load atomic i64, ptr addrspace(1) %cursor monotonic, align 8
  %seen = call i64 @__omniprobe_first64(i64 %seen.each)
  %freed = icmp sle i64 %needed, %seen
  br i1 %freed, label %remember, label %nap
nap:
  %taken = phi i32 [ 0, %look ], [ %taken.next, %nap ]
  call void @llvm.amdgcn.s.sleep(i32 32)
  %taken.next = add i32 %taken, 1
  %tired = icmp ult i32 %taken.next, %naps
  br i1 %tired, label %nap, label %awake
awake:
  %naps.doubled = shl i32 %naps, 1
  %naps.next = call i32 @llvm.umin.i32(i32 %naps.doubled, i32 {{most_naps}})
  %abort.address = call i64 @__omniprobe_field64(i64 %descriptor, i64 {{Descriptor.abort}})
  %abort = inttoptr i64 %abort.address to ptr addrspace(1)
  %aborted.each = load atomic i32, ptr addrspace(1) %abort monotonic, align 4
  %aborted = call i32 @llvm.amdgcn.readfirstlane(i32 %aborted.each)
  %patient = icmp eq i32 %aborted, 0
  br i1 %patient, label %look, label %done
remember:
  store atomic i64 %seen, ptr addrspace(1) %copy syncscope("agent") monotonic, align 8
  br label %room
room:
  %rings = call i64 @__omniprobe_field64(i64 %descriptor, i64 {{Descriptor.rings}})
  %stride = call i32 @__omniprobe_field32(i64 %descriptor, i64 {{Descriptor.ring_stride}})
  %data = call ptr addrspace(1) @__omniprobe_element(i64 %rings, i32 %ring, i32 %stride)
  %last = sub i64 %capacity.wide, 1
  %offset = and i64 %ticket, %last
  %place = getelementptr i8, ptr addrspace(1) %data, i64 %offset
  br label %done
done:
  %record = phi ptr addrspace(1) [ %place, %room ], [ null, %awake ]
  ret ptr addrspace(1) %record
}

define internal void @__omniprobe_put(ptr addrspace(1) %record, i32 %index, i64 %word) {{inline}} {
  %place = getelementptr i64, ptr addrspace(1) %record, i32 %index
  store atomic i64 %word, ptr addrspace(1) %place monotonic, align 8
  ret void
}

; Writes the wave's words, then the header, whose low 16 bits are `form`. The wait between them is the wave's, not one
; lane's, so it covers the body that other lanes have stored. Being written out, it is one that LLVM never drops.
define internal void @__omniprobe_publish(i64 %descriptor, ptr addrspace(1) %record, i32 %form, i32 %site, i32 %wave, i64 %mask, i64 %time, i32 %rank) {{inline}} {
entry:
  %leads = icmp eq i32 %rank, 0
  br i1 %leads, label %write, label %done
write:
  %x = call i32 @llvm.amdgcn.workgroup.id.x()
  %y = call i32 @llvm.amdgcn.workgroup.id.y()
  %z = call i32 @llvm.amdgcn.workgroup.id.z()
  {{place}}
  %engine.bits = shl i32 %engine, {{engine_shift}}
  %xcc.bits = shl i32 %xcc, {{xcc_shift}}
  %unit.bits = shl i32 %unit, {{unit_shift}}
  %near = or i32 %wave, %engine.bits
  %far = or i32 %xcc.bits, %unit.bits
  %place = or i32 %near, %far
  %xy = call i64 @__omniprobe_pair(i32 %x, i32 %y)
  %rest = call i64 @__omniprobe_pair(i32 %z, i32 %place)
  %tag = call i32 @__omniprobe_field32(i64 %descriptor, i64 {{Descriptor.tag}})
  %tag.bits = shl i32 %tag, {{tag_shift}}
  %low = or i32 %form, %tag.bits
  %header = call i64 @__omniprobe_pair(i32 %low, i32 %site)
  call void @__omniprobe_put(ptr addrspace(1) %record, i32 {{mask_word}}, i64 %mask)
  call void @__omniprobe_put(ptr addrspace(1) %record, i32 {{time_word}}, i64 %time)
  call void @__omniprobe_put(ptr addrspace(1) %record, i32 {{workgroup_word}}, i64 %xy)
  call void @__omniprobe_put(ptr addrspace(1) %record, i32 {{place_word}}, i64 %rest)
  {{wait}}
  store atomic i64 %header, ptr addrspace(1) %record monotonic, align 8
  br label %done
done:
  ret void
}
