; A copy or fill whose length is not known: one access after another, each lane for as long as it has bytes left.

define internal void @__omniprobe_range(i64 %orders, i64 %address, i32 %site, i32 %shape, i32 %group, i64 %length) {{probe}} {
entry:
  %bytes = and i32 %shape, 255
  %step = zext i32 %bytes to i64
  %on = icmp ne i64 %orders, 0
  %some = icmp ne i64 %length, 0
  %starts = and i1 %on, %some
  br i1 %starts, label %loop, label %done
loop:
  %offset = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = add i64 %address, %offset
  call void @__omniprobe_access(i64 %orders, i64 %at, i32 %site, i32 %shape, i32 %group)
  %next = add i64 %offset, %step
  %more = icmp ult i64 %next, %length
  br i1 %more, label %loop, label %done
done:
  ret void
}
