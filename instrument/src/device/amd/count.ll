; Counting on the device, into the memory that amd/counters.rs describes. Every branch is the same for the whole wave.

define internal i32 @__omniprobe_lanes(i64 %mask) {{inline}} {
  %wide = call i64 @llvm.ctpop.i64(i64 %mask)
  %count = trunc i64 %wide to i32
  ret i32 %count
}

define internal i32 @__omniprobe_bits(i32 %word, i32 %shift, i32 %mask) {{inline}} {
  %shifted = lshr i32 %word, %shift
  %bits = and i32 %shifted, %mask
  ret i32 %bits
}

; Whether to count an access that takes a loop, or to send it.
define internal i1 @__omniprobe_may_loop(i64 %descriptor) {{inline}} {
  %sends = call i32 @__omniprobe_field32(i64 %descriptor, i64 {{AmdDescriptor.sends_irregular}})
  %may = icmp eq i32 %sends, 0
  ret i1 %may
}

; The `value` of lane `previous`, which is the nearest active one below this lane. Where a permutation stays within each
; half of a wave, the one lane that needs a value from the other half gets it through a scalar register.
define internal i32 @__omniprobe_of_previous(i32 %value, i32 %previous, i64 %mask) {{inline}} {
  %previous.byte = shl i32 %previous, 2
  %permuted = call i32 @llvm.amdgcn.ds.bpermute(i32 %previous.byte, i32 %value)
  %lanes = call i32 @llvm.amdgcn.wavefrontsize()
  %wide = icmp eq i32 %lanes, 64
  %has.halves = and i1 %wide, {{permutes_within_halves}}
  %lower = and i64 %mask, 4294967295
  %lower.or.first = or i64 %lower, 1
  %zeros.wide = call i64 @llvm.ctlz.i64(i64 %lower.or.first, i1 true)
  %zeros = trunc i64 %zeros.wide to i32
  %last = sub i32 63, %zeros
  %of.last = call i32 @llvm.amdgcn.readlane(i32 %value, i32 %last)
  %follows.last = icmp eq i32 %previous, %last
  %crosses = and i1 %has.halves, %follows.last
  %fetched = select i1 %crosses, i32 %of.last, i32 %permuted
  ret i32 %fetched
}

; The number of distinct lines, or 0 if the access is to be sent. `at` counts bytes from the start of some line; a lane
; reaches two lines at most.
define internal i32 @__omniprobe_lines(i64 %descriptor, i32 %at, i32 %bytes, i32 %shift, i64 %mask, i32 %lane, i32 %rank) {{inline}} {
entry:
  %span = sub i32 %bytes, 1
  %end = add i32 %at, %span
  %first = ashr i32 %at, %shift
  %last = ashr i32 %end, %shift
  %straddles = icmp ne i32 %first, %last
  %lane.wide = zext i32 %lane to i64
  %upward = shl i64 -1, %lane.wide
  %downward = xor i64 %upward, -1
  %below = and i64 %mask, %downward
  %zeros.wide = call i64 @llvm.ctlz.i64(i64 %below, i1 false)
  %zeros = trunc i64 %zeros.wide to i32
  %previous = sub i32 63, %zeros
  %fetched = call i32 @__omniprobe_of_previous(i32 %end, i32 %previous, i64 %mask)
  %leads = icmp eq i32 %rank, 0
  %previous.end = select i1 %leads, i32 -2147483648, i32 %fetched
  %descends = icmp slt i32 %end, %previous.end
  %descents = call i64 @llvm.amdgcn.ballot.i64(i1 %descends)
  %straddling = call i64 @llvm.amdgcn.ballot.i64(i1 %straddles)
  %ascending = icmp eq i64 %descents, 0
  br i1 %ascending, label %sorted, label %unsorted
sorted:
  ; A line is new unless the lane before has reached it.
  %reached = ashr i32 %previous.end, %shift
  %first.new = icmp sgt i32 %first, %reached
  %last.new = icmp sgt i32 %last, %reached
  %firsts.new = call i64 @llvm.amdgcn.ballot.i64(i1 %first.new)
  %lasts.new = call i64 @llvm.amdgcn.ballot.i64(i1 %last.new)
  %seconds.new = and i64 %lasts.new, %straddling
  %firsts.count = call i32 @__omniprobe_lanes(i64 %firsts.new)
  %seconds.count = call i32 @__omniprobe_lanes(i64 %seconds.new)
  %sum = add i32 %firsts.count, %seconds.count
  br label %done
unsorted:
  %may.loop = call i1 @__omniprobe_may_loop(i64 %descriptor)
  br i1 %may.loop, label %scattered, label %done
scattered:
  ; Each round takes one line that is not yet counted, and strikes it out in all lanes.
  %firsts = phi i64 [ %mask, %unsorted ], [ %firsts.left, %scattered ]
  %lasts = phi i64 [ %straddling, %unsorted ], [ %lasts.left, %scattered ]
  %rounds = phi i32 [ 0, %unsorted ], [ %rounds.next, %scattered ]
  %from.firsts = icmp ne i64 %firsts, 0
  %owners = select i1 %from.firsts, i64 %firsts, i64 %lasts
  %lines = select i1 %from.firsts, i32 %first, i32 %last
  %owner.wide = call i64 @llvm.cttz.i64(i64 %owners, i1 true)
  %owner = trunc i64 %owner.wide to i32
  %line = call i32 @llvm.amdgcn.readlane(i32 %lines, i32 %owner)
  %first.differs = icmp ne i32 %first, %line
  %last.differs = icmp ne i32 %last, %line
  %firsts.other = call i64 @llvm.amdgcn.ballot.i64(i1 %first.differs)
  %lasts.other = call i64 @llvm.amdgcn.ballot.i64(i1 %last.differs)
  %firsts.left = and i64 %firsts, %firsts.other
  %lasts.left = and i64 %lasts, %lasts.other
  %rounds.next = add i32 %rounds, 1
  %left = or i64 %firsts.left, %lasts.left
  %more = icmp ne i64 %left, 0
  br i1 %more, label %scattered, label %done
done:
  %used = phi i32 [ %sum, %sorted ], [ 0, %unsorted ], [ %rounds.next, %scattered ]
  ret i32 %used
}

; This lane's half of a mask. No lane group crosses the middle of the wave.
define internal i32 @__omniprobe_half(i64 %mask, i32 %start) {{inline}} {
  %start.wide = zext i32 %start to i64
  %shifted = lshr i64 %mask, %start.wide
  %half = trunc i64 %shifted to i32
  ret i32 %half
}

; Keeps the lanes of `peers` whose key has the same `bit` as this lane's.
define internal i32 @__omniprobe_agree(i32 %peers, i32 %key, i32 %bit, i32 %start) {{inline}} {
  %value = and i32 %key, %bit
  %set = icmp ne i32 %value, 0
  %ballot = call i64 @llvm.amdgcn.ballot.i64(i1 %set)
  %ones = call i32 @__omniprobe_half(i64 %ballot, i32 %start)
  %flip = select i1 %set, i32 0, i32 -1
  %alike = xor i32 %ones, %flip
  %kept = and i32 %peers, %alike
  ret i32 %kept
}

; If `lane` has the bit `width`, swaps neighbouring runs of that many lanes. `even` marks every other run.
define internal i32 @__omniprobe_mirror(i32 %lanes, i32 %lane, i32 %width, i32 %even) {{inline}} {
  %shift = and i32 %lane, %width
  %odd = xor i32 %even, -1
  %lower = and i32 %lanes, %even
  %upper = and i32 %lanes, %odd
  %raised = shl i32 %lower, %shift
  %lowered = lshr i32 %upper, %shift
  %mirrored = or i32 %raised, %lowered
  ret i32 %mirrored
}

; Plays the passes of the LDS. In each, every bank of every group serves its first waiting lane, and with it the lanes
; of the same `identity`. A group that still waits after a pass has one more conflict.
define internal i32 @__omniprobe_conflicts(i32 %bank, i32 %identity, i32 %group.zero, i64 %mask, i32 %lane) {{inline}} {
entry:
  %start = and i32 %lane, 32
  %group.4 = call i32 @__omniprobe_mirror(i32 %group.zero, i32 %lane, i32 4, i32 252645135)
  %group.8 = call i32 @__omniprobe_mirror(i32 %group.4, i32 %lane, i32 8, i32 16711935)
  %group.all = call i32 @__omniprobe_mirror(i32 %group.8, i32 %lane, i32 16, i32 65535)
  %active = call i32 @__omniprobe_half(i64 %mask, i32 %start)
  %group = and i32 %group.all, %active
  %head.in.half = call i32 @llvm.cttz.i32(i32 %group, i1 true)
  %head = or i32 %head.in.half, %start
  %heads = icmp eq i32 %head, %lane
  %watched = select i1 %heads, i32 %group, i32 0
  %peers.1 = call i32 @__omniprobe_agree(i32 %group, i32 %bank, i32 1, i32 %start)
  %peers.2 = call i32 @__omniprobe_agree(i32 %peers.1, i32 %bank, i32 2, i32 %start)
  %peers.4 = call i32 @__omniprobe_agree(i32 %peers.2, i32 %bank, i32 4, i32 %start)
  %peers.8 = call i32 @__omniprobe_agree(i32 %peers.4, i32 %bank, i32 8, i32 %start)
  %peers = call i32 @__omniprobe_agree(i32 %peers.8, i32 %bank, i32 16, i32 %start)
  br label %pass
pass:
  %waiting = phi i64 [ %mask, %entry ], [ %left, %pass ]
  %waiting.half = phi i32 [ %active, %entry ], [ %left.half, %pass ]
  %conflicts = phi i32 [ 0, %entry ], [ %conflicts.next, %pass ]
  %queue = and i32 %peers, %waiting.half
  %served.in.half = call i32 @llvm.cttz.i32(i32 %queue, i1 false)
  %served = or i32 %served.in.half, %start
  %served.byte = shl i32 %served, 2
  %served.identity = call i32 @llvm.amdgcn.ds.bpermute(i32 %served.byte, i32 %identity)
  %differs = icmp ne i32 %served.identity, %identity
  %different = call i64 @llvm.amdgcn.ballot.i64(i1 %differs)
  %left = and i64 %waiting, %different
  %left.half = call i32 @__omniprobe_half(i64 %left, i32 %start)
  %group.left = and i32 %watched, %left.half
  %group.waits = icmp ne i32 %group.left, 0
  %groups = call i64 @llvm.amdgcn.ballot.i64(i1 %group.waits)
  %groups.count = call i32 @__omniprobe_lanes(i64 %groups)
  %conflicts.next = add i32 %conflicts, %groups.count
  %more = icmp ne i64 %left, 0
  br i1 %more, label %pass, label %done
done:
  ret i32 %conflicts.next
}

; The conflicts of a whole wave whose lanes are evenly spaced in each half, or -1 for any other. The spacing need only
; hold modulo 32 times its lowest bit, so an index may wrap. Each group is then like the first, and no pass is played.
define internal i32 @__omniprobe_even_conflicts(i32 %unit, i32 %bank.mask, i1 %atomic, i32 %group.zero, i64 %mask, i32 %lane) {{inline}} {
entry:
  %lanes = call i32 @llvm.amdgcn.wavefrontsize()
  %wide = icmp eq i32 %lanes, 64
  %all = select i1 %wide, i64 -1, i64 4294967295
  %whole = icmp eq i64 %mask, %all
  br i1 %whole, label %measure, label %done
measure:
  %first = call i32 @llvm.amdgcn.readlane(i32 %unit, i32 0)
  %second = call i32 @llvm.amdgcn.readlane(i32 %unit, i32 1)
  %last.half = sub i32 %lanes, 32
  %middle = call i32 @llvm.amdgcn.readlane(i32 %unit, i32 %last.half)
  %step = sub i32 %second, %first
  %step.negated = sub i32 0, %step
  %lowest = and i32 %step, %step.negated
  %period = shl i32 %lowest, 5
  %period.mask = sub i32 %period, 1
  %upper = icmp uge i32 %lane, 32
  %origin = select i1 %upper, i32 %middle, i32 %first
  %moved = sub i32 %unit, %origin
  %expected = mul i32 %lane, %step
  %error = xor i32 %moved, %expected
  %error.kept = and i32 %error, %period.mask
  %strays = icmp ne i32 %error.kept, 0
  %stray = call i64 @llvm.amdgcn.ballot.i64(i1 %strays)
  %even = icmp eq i64 %stray, 0
  br i1 %even, label %count, label %done
count:
  %bank = and i32 %moved, %bank.mask
  %meets = icmp eq i32 %bank, 0
  %meeting = call i64 @llvm.amdgcn.ballot.i64(i1 %meets)
  ; Unless the compiler knows that this is the same in all lanes, all that follows from it becomes vector code.
  %group.narrow = call i32 @llvm.amdgcn.readfirstlane(i32 %group.zero)
  %group = zext i32 %group.narrow to i64
  %queue = and i64 %meeting, %group
  %passes = call i32 @__omniprobe_lanes(i64 %queue)
  %extra = sub i32 %passes, 1
  %group.size = call i32 @__omniprobe_lanes(i64 %group)
  %group.shift = call i32 @llvm.cttz.i32(i32 %group.size, i1 true)
  %wave.shift = call i32 @__omniprobe_wave_shift()
  %for.each.lane = shl i32 %extra, %wave.shift
  %for.each.group = lshr i32 %for.each.lane, %group.shift
  %apart = icmp ne i32 %step, 0
  %waits = or i1 %apart, %atomic
  %counted = select i1 %waits, i32 %for.each.group, i32 0
  br label %done
done:
  %conflicts = phi i32 [ -1, %entry ], [ -1, %measure ], [ %counted, %count ]
  ret i32 %conflicts
}

; The allowance that starts at bit `shift` of a site's word.
define internal i32 @__omniprobe_allowance(i64 %word, i32 %shift) {{inline}} {
  %shift.wide = zext i32 %shift to i64
  %shifted = lshr i64 %word, %shift.wide
  %low = trunc i64 %shifted to i32
  %used = and i32 %low, 2097151
  ret i32 %used
}

; Whether this execution is to be sent as an example. A site's word has three allowances of 21 bits: for clean
; executions, for wasteful ones, and for LDS accesses of the first workgroup. Waves that race overdraw one by a little.
define internal i1 @__omniprobe_is_example(i64 %descriptor, i64 %counters, i32 %site, i1 %lds, i1 %wasteful, i32 %rank) {{inline}} {
entry:
  %word = call ptr addrspace(1) @__omniprobe_element(i64 %counters, i32 %site, i32 8)
  %sent.each = load atomic i64, ptr addrspace(1) %word syncscope("agent") monotonic, align 8
  %sent = call i64 @__omniprobe_first64(i64 %sent.each)
  %sent.first = call i32 @__omniprobe_allowance(i64 %sent, i32 42)
  %first.open = icmp ult i32 %sent.first, {{workgroup_examples}}
  %may.be.first = and i1 %lds, %first.open
  br i1 %may.be.first, label %locate, label %plain
locate:
  %x = call i32 @__omniprobe_field32(i64 %descriptor, i64 {{Descriptor.filter.start}})
  %y = call i32 @__omniprobe_field32(i64 %descriptor, i64 {{filter_start_y}})
  %z = call i32 @__omniprobe_field32(i64 %descriptor, i64 {{filter_start_z}})
  %first = call i32 @__omniprobe_flatten(i64 %descriptor, i64 {{Descriptor.grid}}, i32 %x, i32 %y, i32 %z)
  %workgroup = call i32 @__omniprobe_workgroup(i64 %descriptor)
  %in.first = icmp eq i32 %workgroup, %first
  br i1 %in.first, label %claim, label %plain
plain:
  %plain.shift = select i1 %wasteful, i32 21, i32 0
  %sent.plain = call i32 @__omniprobe_allowance(i64 %sent, i32 %plain.shift)
  %open = icmp ult i32 %sent.plain, {{examples}}
  br i1 %open, label %claim, label %done
claim:
  %shift = phi i32 [ 42, %locate ], [ %plain.shift, %plain ]
  %limit = phi i32 [ {{workgroup_examples}}, %locate ], [ {{examples}}, %plain ]
  %shift.wide = zext i32 %shift to i64
  %one = shl i64 1, %shift.wide
  %before = call i64 @__omniprobe_add_once(ptr addrspace(1) %word, i64 %one, i32 %rank)
  %before.own = call i32 @__omniprobe_allowance(i64 %before, i32 %shift)
  %granted = icmp ult i32 %before.own, %limit
  br label %done
done:
  %example = phi i1 [ false, %plain ], [ %granted, %claim ]
  ret i1 %example
}

; Says whether the access was counted. If not, it must be sent.
define internal i1 @__omniprobe_count(i64 %descriptor, i64 %counters, i32 %site, i32 %shape, i32 %group, i64 %base, i32 %offset, i64 %mask, i32 %lane, i32 %rank) {{inline}} {
entry:
  %bytes = and i32 %shape, 255
  %shift = call i32 @__omniprobe_bits(i32 %shape, i32 {{shape_unit_shift}}, i32 15)
  %space = and i32 %shape, {{lds_bit}}
  %lds = icmp ne i32 %space, 0
  %base.low = trunc i64 %base to i32
  %modelled = icmp ne i32 %shift, 0
  br i1 %modelled, label %choose, label %done
choose:
  br i1 %lds, label %check, label %global
global:
  %line = shl i32 1, %shift
  %line.last = sub i32 %line, 1
  %in.line = and i32 %base.low, %line.last
  %at = add i32 %in.line, %offset
  %used = call i32 @__omniprobe_lines(i64 %descriptor, i32 %at, i32 %bytes, i32 %shift, i64 %mask, i32 %lane, i32 %rank)
  %lanes = call i32 @__omniprobe_lanes(i64 %mask)
  %moved = mul i32 %lanes, %bytes
  %rounded = add i32 %moved, %line.last
  %ideal = lshr i32 %rounded, %shift
  %needed = call i32 @llvm.umin.i32(i32 %ideal, i32 %used)
  %excess = sub i32 %used, %needed
  %known = icmp ne i32 %used, 0
  br i1 %known, label %judge, label %done
check:
  %address = add i32 %base.low, %offset
  %alignment = call i32 @__omniprobe_bits(i32 %shape, i32 {{shape_alignment_shift}}, i32 15)
  %stray.bits = and i32 %address, %alignment
  %strays = icmp ne i32 %stray.bits, 0
  %misaligned = call i64 @llvm.amdgcn.ballot.i64(i1 %strays)
  %aligned = icmp eq i64 %misaligned, 0
  br i1 %aligned, label %banks, label %done
banks:
  %unit = lshr i32 %address, %shift
  %bank.mask = call i32 @__omniprobe_bits(i32 %shape, i32 {{shape_banks_shift}}, i32 31)
  %atomic.bit = and i32 %shape, {{shape_atomic_bit}}
  %atomic = icmp ne i32 %atomic.bit, 0
  %even.conflicts = call i32 @__omniprobe_even_conflicts(i32 %unit, i32 %bank.mask, i1 %atomic, i32 %group, i64 %mask, i32 %lane)
  %even = icmp sge i32 %even.conflicts, 0
  br i1 %even, label %judge, label %uneven
uneven:
  %may.loop = call i1 @__omniprobe_may_loop(i64 %descriptor)
  br i1 %may.loop, label %play, label %done
play:
  %bank = and i32 %unit, %bank.mask
  %identity = select i1 %atomic, i32 %lane, i32 %unit
  %conflicts = call i32 @__omniprobe_conflicts(i32 %bank, i32 %identity, i32 %group, i64 %mask, i32 %lane)
  br label %judge
judge:
  %waste = phi i32 [ %excess, %global ], [ %even.conflicts, %banks ], [ %conflicts, %play ]
  %lines = phi i32 [ %needed, %global ], [ 0, %banks ], [ 0, %play ]
  %wasteful = icmp ne i32 %waste, 0
  %example = call i1 @__omniprobe_is_example(i64 %descriptor, i64 %counters, i32 %site, i1 %lds, i1 %wasteful, i32 %rank)
  br i1 %example, label %done, label %add
add:
  call void @__omniprobe_add_totals(i64 %descriptor, i64 %counters, i32 %site, i1 %lds, i32 %waste, i32 %lines, i32 %rank)
  br label %done
done:
  %counted = phi i1 [ false, %entry ], [ false, %global ], [ false, %check ], [ false, %uneven ], [ false, %judge ], [ true, %add ]
  ret i1 %counted
}

; Adds to three neighbouring words: executions, waste and lines needed. Three lanes do it in one instruction; a wave
; with fewer active lanes goes round again. Each amount fits a byte, since a lane reaches two lines at most.
define internal void @__omniprobe_add_totals(i64 %descriptor, i64 %counters, i32 %site, i1 %lds, i32 %waste, i32 %lines, i32 %rank) {{inline}} {
entry:
  %sites = call i32 @__omniprobe_field32(i64 %descriptor, i64 {{Descriptor.site_count}})
  %sites.more = add i32 %sites, 15
  %example.words = and i32 %sites.more, -16
  %copies = call ptr addrspace(1) @__omniprobe_element(i64 %counters, i32 %example.words, i32 8)
  %spread = call i32 @__omniprobe_spread(i64 %descriptor)
  %copy.mask = call i32 @__omniprobe_field32(i64 %descriptor, i64 {{Descriptor.counter_copy_mask}})
  %copy = and i32 %spread, %copy.mask
  %row = mul i32 %copy, %sites
  %slot = add i32 %row, %site
  %half = select i1 %lds, i32 4, i32 0
  %totals = getelementptr [8 x i64], ptr addrspace(1) %copies, i32 %slot, i32 %half
  %mask = call i64 @llvm.amdgcn.ballot.i64(i1 true)
  %lanes = call i32 @__omniprobe_lanes(i64 %mask)
  %amounts.lines = shl i32 %lines, 16
  %amounts.waste = shl i32 %waste, 8
  %amounts.both = or i32 %amounts.lines, %amounts.waste
  %amounts = or i32 %amounts.both, 1
  br label %round
round:
  %taken = phi i32 [ 0, %entry ], [ %taken.next, %next ]
  %index = add i32 %taken, %rank
  %byte = call i32 @llvm.umin.i32(i32 %index, i32 3)
  %bit = shl i32 %byte, 3
  %amount = call i32 @__omniprobe_bits(i32 %amounts, i32 %bit, i32 255)
  %adds = icmp ne i32 %amount, 0
  br i1 %adds, label %add, label %next
add:
  %word = getelementptr i64, ptr addrspace(1) %totals, i32 %index
  %amount.wide = zext i32 %amount to i64
  %old = atomicrmw add ptr addrspace(1) %word, i64 %amount.wide syncscope("agent") monotonic, align 8
  br label %next
next:
  %taken.next = add i32 %taken, %lanes
  %more = icmp ult i32 %taken.next, 3
  br i1 %more, label %round, label %done
done:
  ret void
}
