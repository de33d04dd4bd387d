; The module of the unit tests.
target triple = "amdgcn-amd-amdhsa"

%struct.Pair = type { i32, [2 x float] }

@rows = internal addrspace(3) global [32 x [33 x float]] undef, align 16
@kept = addrspace(1) global i8 0
@llvm.used = appending addrspace(1) global [1 x ptr] [ptr addrspacecast (ptr addrspace(1) @kept to ptr)], section "llvm.metadata"

define protected amdgpu_kernel void @tile(ptr addrspace(1) captures(none) %in, ptr addrspace(4) byref(%struct.Pair) %pair, ptr %any) #0 !dbg !3 {
  %index = load i32, ptr addrspace(4) %pair, align 4, !dbg !7
  %value = load <2 x float>, ptr addrspace(1) %in, align 8, !dbg !6
    #dbg_value(<2 x float> %value, !11, !DIExpression(), !7)
  %slot = getelementptr inbounds nuw [33 x float], ptr addrspace(3) @rows, i32 %index
  store <2 x float> %value, ptr addrspace(3) %slot, align 4, !dbg !8
  %first = icmp eq i32 %index, 0
  br i1 %first, label %rare, label %done

rare:                                             ; preds = %0
  %old = atomicrmw volatile fadd ptr %any, float 1.0 syncscope("agent") monotonic, align 4, !dbg !9
  call void @llvm.memset.p0.i64(ptr align 4 %any, i8 0, i64 0, i1 false), !dbg !9
  call void @llvm.amdgcn.future.load(ptr addrspace(1) %in), !dbg !9
  %result = tail call fastcc noundef i32 @elsewhere(ptr noundef byval(%struct.Pair) %any) #1, !dbg !9
  br label %done

done:
  ret void, !dbg !10
}

declare hidden fastcc noundef i32 @elsewhere(ptr noundef byval(%struct.Pair)) #1

attributes #0 = { nounwind memory(argmem: readwrite) "amdgpu-no-workgroup-id-x" "target-cpu"="gfx90a" }
attributes #1 = { convergent }

!1 = !DIFile(filename: "tile.hip", directory: "/src")
!2 = !DIFile(filename: "/src/caf\E9, \22x\22.h", directory: "/build")
!3 = distinct !DISubprogram(name: "tile", scope: !1, file: !1, line: 2)
!4 = distinct !DISubprogram(name: "fetch", scope: !2, file: !2, line: 1)
!5 = distinct !DILexicalBlock(scope: !4, file: !2, line: 2, column: 1)
!6 = !DILocation(line: 70000, column: 9, scope: !5, inlinedAt: !7)
!7 = distinct !DILocation(line: 3, column: 5, scope: !3)
!8 = !DILocation(line: 4, column: 5, scope: !3)
!9 = !DILocation(line: 5, column: 5, scope: !3)
!10 = !DILocation(line: 6, column: 1, scope: !3)
