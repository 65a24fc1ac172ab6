// Kernels from NVIDIA's CUB, which were not written with the executor in mind.
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_scan.cuh>

extern "C" __global__ void radix_sort(int4 const* in, int4* out) {
    using Sort = cub::BlockRadixSort<int, 256, 4>;
    __shared__ Sort::TempStorage storage;
    int4 const given = in[threadIdx.x];
    int keys[] = {given.x, given.y, given.z, given.w};
    Sort(storage).Sort(keys);
    out[threadIdx.x] = {keys[0], keys[1], keys[2], keys[3]};
}

extern "C" __global__ void exclusive_sum(int4 const* in, int4* out) {
    using Scan = cub::BlockScan<int, 256>;
    __shared__ Scan::TempStorage storage;
    int4 const given = in[threadIdx.x];
    int sums[] = {given.x, given.y, given.z, given.w};
    Scan(storage).ExclusiveSum(sums, sums);
    out[threadIdx.x] = {sums[0], sums[1], sums[2], sums[3]};
}
