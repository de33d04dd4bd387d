; What only Radeon has, for gfx1201. Each kernel runs as 64 threads, on in[i] = i.
target triple = "amdgcn-amd-amdhsa"

; The same store in two waves of 32, and in one of 64.
define amdgpu_kernel void @narrow(ptr addrspace(1) %in, ptr addrspace(1) %out) "target-features"="+wavefrontsize32" {
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %t
  store i32 %t, ptr addrspace(1) %to, align 4
  ret void
}

define amdgpu_kernel void @wide(ptr addrspace(1) %in, ptr addrspace(1) %out) "target-features"="+wavefrontsize64" {
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %t
  store i32 %t, ptr addrspace(1) %to, align 4
  ret void
}

; A buffer of 40 records of 256 bytes, which is a line. Lane t adds one to record t, at byte 8 * (63 - t).
define internal void @add_one(ptr addrspace(1) %out, i64 %check) alwaysinline {
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %mirrored = sub i32 63, %t
  %offset = shl i32 %mirrored, 3
  %base = ptrtoint ptr addrspace(1) %out to i64
  %low = or i64 %base, u0x0100000000000000
  %choice = shl i64 %check, 60
  %high = or i64 %choice, u0x0101400000000028
  %half = insertelement <2 x i64> poison, i64 %low, i32 0
  %halves = insertelement <2 x i64> %half, i64 %high, i32 1
  %resource = bitcast <2 x i64> %halves to <4 x i32>
  %old = call i32 @llvm.amdgcn.struct.buffer.atomic.add.i32(i32 1, <4 x i32> %resource, i32 %t, i32 %offset, i32 0, i32 0)
  ret void
}

; The four checks of a range leave 8, 40, 64 and 5 lanes.
define amdgpu_kernel void @within_record(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  call void @add_one(ptr addrspace(1) %out, i64 0)
  ret void
}

define amdgpu_kernel void @index(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  call void @add_one(ptr addrspace(1) %out, i64 1)
  ret void
}

define amdgpu_kernel void @not_empty(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  call void @add_one(ptr addrspace(1) %out, i64 2)
  ret void
}

define amdgpu_kernel void @bytes(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  call void @add_one(ptr addrspace(1) %out, i64 3)
  ret void
}

; Lanes are 64 bytes apart, and all read zeros.
define amdgpu_kernel void @transposing(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr [16 x i32], ptr addrspace(1) %out, i32 %t
  %column = call <2 x i32> @llvm.amdgcn.global.load.tr.b64.v2i32(ptr addrspace(1) %from)
  store <2 x i32> %column, ptr addrspace(1) %from, align 8
  ret void
}

declare i32 @llvm.amdgcn.workitem.id.x()
declare i32 @llvm.amdgcn.struct.buffer.atomic.add.i32(i32, <4 x i32>, i32, i32, i32, i32)
declare <2 x i32> @llvm.amdgcn.global.load.tr.b64.v2i32(ptr addrspace(1))
