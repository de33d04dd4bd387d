// See linked_main.cu.
__device__ int offset = 7;

__device__ int fetch_strided(const int *from, int i) { return from[i * 8]; }
