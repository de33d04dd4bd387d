; What other front ends than clang write. Each kernel runs as one wave, on in[i] = i.
target triple = "amdgcn-amd-amdhsa"

@"odd \22name" = internal addrspace(3) global [64 x [8 x i32]] undef, align 16

; Element 0 in all lanes, element 1 in none, element 2 in the first 16, element 3 in all. Lanes are 16 bytes apart.
define amdgpu_kernel void @masked(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %early = icmp ult i32 %t, 16
  %mask = insertelement <4 x i1> <i1 true, i1 false, i1 poison, i1 true>, i1 %early, i32 2
  %from = getelementptr <4 x i32>, ptr addrspace(1) %in, i32 %t
  %values = call <4 x i32> @llvm.masked.load.v4i32.p1(ptr addrspace(1) %from, i32 16, <4 x i1> %mask, <4 x i32> zeroinitializer)
  %one = insertelement <4 x i1> poison, i1 %early, i32 0
  %all = shufflevector <4 x i1> %one, <4 x i1> poison, <4 x i32> zeroinitializer
  %to = getelementptr <4 x i32>, ptr addrspace(1) %out, i32 %t
  call void @llvm.masked.store.v4i32.p1(<4 x i32> %values, ptr addrspace(1) %to, i32 16, <4 x i1> %all)
  ret void
}

; A line for each lane, then one line for all.
define amdgpu_kernel void @gathered(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %far = shl i32 %t, 5
  %indices = insertelement <2 x i32> <i32 poison, i32 3>, i32 %far, i32 0
  %from = getelementptr i32, ptr addrspace(1) %in, <2 x i32> %indices
  %values = call <2 x i32> @llvm.masked.gather.v2i32.v2p1(<2 x ptr addrspace(1)> %from, i32 4, <2 x i1> <i1 true, i1 true>, <2 x i32> poison)
  %to = getelementptr <2 x i32>, ptr addrspace(1) %out, i32 %t
  store <2 x i32> %values, ptr addrspace(1) %to, align 8
  ret void
}

; A resource that is a pointer. With the scalar offset of 64, only 16 lanes of the atomic are within its 128 bytes.
define amdgpu_kernel void @resource(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %offset = shl i32 %t, 2
  %base = ptrtoint ptr addrspace(1) %out to i64
  %halves = insertelement <2 x i64> <i64 poison, i64 u0x0002000000000080>, i64 %base, i32 0
  %bits = bitcast <2 x i64> %halves to i128
  %resource = inttoptr i128 %bits to ptr addrspace(8)
  %old = call i32 @llvm.amdgcn.raw.ptr.buffer.atomic.add.i32(i32 1, ptr addrspace(8) %resource, i32 %offset, i32 64, i32 0)
  ret void
}

; A struct is stored field by field. Lanes are 32 bytes apart in LDS.
define amdgpu_kernel void @aggregate(ptr addrspace(1) %in, ptr addrspace(1) %out) {
"the entry":
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr [8 x i32], ptr addrspace(3) @"odd \22name", i32 %t
  %pair = insertvalue { i8, i32 } { i8 1, i32 0 }, i32 %t, 1
  store volatile { i8, i32 } %pair, ptr addrspace(3) %slot, align 4
  switch i32 %t, label %done [
    i32 5, label %write
    i32 37, label %write
  ]
write:
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %t
  store i32 %t, ptr addrspace(1) %to, align 4
  br label %done
done:
  ret void
}

declare i32 @llvm.amdgcn.workitem.id.x()
