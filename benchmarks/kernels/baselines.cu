// Plain kernels with the launch shapes of the PyTorch extensions. baselines.py launches them.
// They take float32 and int32, and trust their indices.

namespace {

__device__ int threadNumber() {
    return blockIdx.x * blockDim.x + threadIdx.x;
}

// Unfused, so that near ties fall as in the operators' definitions and results can be compared.
__device__ float squaredDistance(float3 a, float3 b) {
    float const dx = a.x - b.x, dy = a.y - b.y, dz = a.z - b.z;
    return __fmul_rn(dx, dx) + __fmul_rn(dy, dy) + __fmul_rn(dz, dz);
}

__device__ float pixelPosition(float gridValue, int length) {
    return ((gridValue + 1) * length - 1) / 2;
}

__device__ bool within(int position, int length) {
    return position >= 0 && position < length;
}

} // namespace

extern "C" {

constexpr int kSamplingThreads = 1024;

// One block for the cloud. Each pick reads all points and gaps again, then climbs a tree.
__global__ void __launch_bounds__(kSamplingThreads)
    sample(float3 const* __restrict__ points, int count, int samples, float* __restrict__ gaps,
           int* __restrict__ picks) {
    __shared__ float widest[kSamplingThreads];
    __shared__ int owners[kSamplingThreads];
    int const thread = threadIdx.x;
    int pick = 0;
    for (int number = 0; number < samples; ++number) {
        if (thread == 0) {
            picks[number] = pick;
        }
        float3 const picked = points[pick];
        float best = -1;
        int owner = 0;
        for (int i = thread; i < count; i += kSamplingThreads) {
            float const gap = fminf(gaps[i], squaredDistance(points[i], picked));
            gaps[i] = gap;
            owner = gap > best ? i : owner;
            best = fmaxf(gap, best);
        }
        __syncthreads();
        widest[thread] = best;
        owners[thread] = owner;
        __syncthreads();
#pragma unroll
        for (int half = kSamplingThreads / 2; half > 0; half /= 2) {
            if (thread < half) {
                float const gap = widest[thread + half];
                int const index = owners[thread + half];
                bool const wins = (gap > best) | ((gap == best) & (index < owner));
                widest[thread] = best = wins ? gap : best;
                owners[thread] = owner = wins ? index : owner;
            }
            __syncthreads();
        }
        pick = owners[0];
    }
}

// A thread for each query, which scans until it is full.
__global__ void ballQuery(float3 const* __restrict__ points, int count,
                          float3 const* __restrict__ queries, int queryCount, float radius,
                          int samples, int* __restrict__ indices) {
    int const query = threadNumber();
    if (query >= queryCount) {
        return;
    }
    float3 const centre = queries[query];
    int* const row = indices + query * samples;
    int hits = 0;
    for (int i = 0; i < count && hits < samples; ++i) {
        if (squaredDistance(points[i], centre) < radius * radius) {
            for (int slot = 0; hits == 0 && slot < samples; ++slot) {
                row[slot] = i;
            }
            row[hits++] = i;
        }
    }
}

// A thread for each query, with its neighbours in two arrays.
__global__ void knn(float3 const* __restrict__ points, int count,
                    float3 const* __restrict__ queries, int queryCount, int k,
                    float* __restrict__ distances, int* __restrict__ indices) {
    int const query = threadNumber();
    if (query >= queryCount) {
        return;
    }
    float3 const centre = queries[query];
    float nearest[100], toBeat = INFINITY;
    int owners[100];
    for (int slot = 0; slot < k; ++slot) {
        nearest[slot] = INFINITY;
        owners[slot] = 0;
    }
    for (int i = 0; i < count; ++i) {
        float const distance = squaredDistance(points[i], centre);
        if (distance < toBeat) {
            int slot = k - 1;
            for (; slot > 0 && nearest[slot - 1] > distance; --slot) {
                nearest[slot] = nearest[slot - 1];
                owners[slot] = owners[slot - 1];
            }
            nearest[slot] = distance;
            owners[slot] = i;
            toBeat = nearest[k - 1];
        }
    }
    for (int slot = 0; slot < k; ++slot) {
        distances[query * k + slot] = sqrtf(nearest[slot]);
        indices[query * k + slot] = owners[slot];
    }
}

// A thread for each query, with its neighbours in registers.
__global__ void threeNn(float3 const* __restrict__ points, int count,
                        float3 const* __restrict__ queries, int queryCount,
                        float3* __restrict__ distances, int3* __restrict__ indices) {
    int const query = threadNumber();
    if (query >= queryCount) {
        return;
    }
    float3 const centre = queries[query];
    float3 nearest{INFINITY, INFINITY, INFINITY};
    int3 owners{};
    for (int i = 0; i < count; ++i) {
        float const distance = squaredDistance(points[i], centre);
        if (distance < nearest.x) {
            nearest = {distance, nearest.x, nearest.y};
            owners = {i, owners.x, owners.y};
        } else if (distance < nearest.y) {
            nearest = {nearest.x, distance, nearest.y};
            owners = {owners.x, i, owners.y};
        } else if (distance < nearest.z) {
            nearest.z = distance;
            owners.z = i;
        }
    }
    distances[query] = {sqrtf(nearest.x), sqrtf(nearest.y), sqrtf(nearest.z)};
    indices[query] = owners;
}

// A thread for each output. The grid's y is the channel, and its z the cloud.
__global__ void group(float const* __restrict__ features, int count,
                      int const* __restrict__ indices, int queryCount, float* __restrict__ output) {
    int const query = threadNumber(), plane = blockIdx.z * gridDim.y + blockIdx.y;
    if (query < queryCount) {
        int const index = indices[blockIdx.z * queryCount + query];
        output[plane * queryCount + query] = features[plane * count + index];
    }
}

// As `group`.
__global__ void interpolate(float const* __restrict__ features, int count,
                            int3 const* __restrict__ indices, float3 const* __restrict__ weights,
                            int queryCount, float* __restrict__ output) {
    int const query = threadNumber(), plane = blockIdx.z * gridDim.y + blockIdx.y;
    if (query < queryCount) {
        int3 const at = indices[blockIdx.z * queryCount + query];
        float3 const by = weights[blockIdx.z * queryCount + query];
        float const* const source = features + plane * count;
        output[plane * queryCount + query] =
            by.x * source[at.x] + by.y * source[at.y] + by.z * source[at.z];
    }
}

// A thread for each feature, into a zeroed (channel, y, x).
__global__ void scatterPillars(float const* __restrict__ features, int2 const* __restrict__ cells,
                               int count, int channels, int height, int width,
                               float* __restrict__ grid) {
    int const pillar = threadNumber() / channels, channel = threadNumber() % channels;
    if (pillar < count) {
        int2 const cell = cells[pillar];
        grid[(channel * height + cell.x) * width + cell.y] = features[threadNumber()];
    }
}

// A thread for each position, which loops over the channels. Linear, with zeros outside.
__global__ void sampleImage(float const* __restrict__ input, float const* __restrict__ grid,
                            int channels, int height, int width, float* __restrict__ output) {
    int const position = threadNumber(), plane = height * width;
    if (position >= plane) {
        return;
    }
    float const x = pixelPosition(grid[2 * position], width);
    float const y = pixelPosition(grid[2 * position + 1], height);
    int const left = floorf(x), top = floorf(y);
    float const alongX[]{left + 1 - x, x - left}, alongY[]{top + 1 - y, y - top};
    for (int channel = 0; channel < channels; ++channel) {
        float sum = 0;
#pragma unroll
        for (int corner = 0; corner < 4; ++corner) {
            int const u = corner / 2, v = corner % 2;
            if (within(top + u, height) && within(left + v, width)) {
                float const weight = alongY[u] * alongX[v];
                sum += weight * input[channel * plane + (top + u) * width + left + v];
            }
        }
        output[channel * plane + position] = sum;
    }
}

// As `sampleImage`.
__global__ void sampleVolume(float const* __restrict__ input, float const* __restrict__ grid,
                             int channels, int depth, int height, int width,
                             float* __restrict__ output) {
    int const position = threadNumber(), plane = depth * height * width;
    if (position >= plane) {
        return;
    }
    float const x = pixelPosition(grid[3 * position], width);
    float const y = pixelPosition(grid[3 * position + 1], height);
    float const z = pixelPosition(grid[3 * position + 2], depth);
    int const left = floorf(x), top = floorf(y), front = floorf(z);
    float const alongX[]{left + 1 - x, x - left}, alongY[]{top + 1 - y, y - top};
    float const alongZ[]{front + 1 - z, z - front};
    for (int channel = 0; channel < channels; ++channel) {
        float sum = 0;
#pragma unroll
        for (int corner = 0; corner < 8; ++corner) {
            int const t = corner / 4, u = corner / 2 % 2, v = corner % 2;
            if (within(front + t, depth) && within(top + u, height) && within(left + v, width)) {
                int const pixel = ((front + t) * height + top + u) * width + left + v;
                sum += alongZ[t] * alongY[u] * alongX[v] * input[channel * plane + pixel];
            }
        }
        output[channel * plane + position] = sum;
    }
}

// A warp for each pixel, into a zeroed (y, x, channel) with a border.
__global__ void padChannelsLast(float const* __restrict__ input, int channels, int border,
                                float* __restrict__ output) {
    int const x = blockIdx.x, y = blockIdx.y, width = gridDim.x, height = gridDim.y;
    int const pixel = (y + border) * (width + 2 * border) + x + border;
    for (int channel = threadIdx.x; channel < channels; channel += warpSize) {
        output[pixel * channels + channel] = input[(channel * height + y) * width + x];
    }
}

// A warp for each pixel, which reads both vectors again for every displacement.
__global__ void correlate(float const* __restrict__ first, float const* __restrict__ second,
                          int channels, int patch, int step, float* __restrict__ output) {
    int const x = blockIdx.x, y = blockIdx.y, width = gridDim.x, height = gridDim.y;
    int const border = patch / 2 * step, pitch = width + 2 * border;
    float const* const a = first + ((y + border) * pitch + x + border) * channels;
    for (int down = 0; down < patch; ++down) {
        for (int across = 0; across < patch; ++across) {
            float const* const b =
                second + ((y + down * step) * pitch + x + across * step) * channels;
            float sum = 0;
            for (int channel = threadIdx.x; channel < channels; channel += warpSize) {
                sum += a[channel] * b[channel];
            }
            for (int distance = 16; distance > 0; distance /= 2) {
                sum += __shfl_down_sync(~0U, sum, distance);
            }
            if (threadIdx.x == 0) {
                output[((down * patch + across) * height + y) * width + x] = sum / channels;
            }
        }
    }
}

// Voxelization's first step: each point's cell as z, y, x, where z is -1 outside the grid.
__global__ void locate(float4 const* __restrict__ points, int count, float3 least, float3 size,
                       int3 lengths, int3* __restrict__ cells) {
    int const i = threadNumber();
    if (i < count) {
        int const x = floorf((points[i].x - least.x) / size.x);
        int const y = floorf((points[i].y - least.y) / size.y);
        int const z = floorf((points[i].z - least.z) / size.z);
        bool const inside = within(x, lengths.x) && within(y, lengths.y) && within(z, lengths.z);
        cells[i] = {inside ? z : -1, y, x};
    }
}

// A thread for each point, which looks through all earlier ones. A dropped point's slot is -1.
__global__ void findEarlier(int3 const* __restrict__ cells, int count, int mostPoints,
                            int* __restrict__ firsts, int* __restrict__ slots) {
    int const i = threadNumber();
    if (i >= count) {
        return;
    }
    int3 const own = cells[i];
    int first = i, slot = own.x < 0 ? mostPoints : 0;
    for (int j = 0; j < i && slot < mostPoints; ++j) {
        if (cells[j].x == own.x && cells[j].y == own.y && cells[j].z == own.z) {
            first = min(first, j);
            ++slot;
        }
    }
    firsts[i] = first;
    slots[i] = slot < mostPoints ? slot : -1;
}

// One thread numbers the voxels.
__global__ void numberVoxels(int const* __restrict__ firsts, int const* __restrict__ slots,
                             int count, int mostVoxels, int* voxelOf, int* pointCounts,
                             int* voxelCount) {
    int opened = 0;
    for (int i = 0; i < count; ++i) {
        int voxel = -1;
        if (slots[i] == 0 && opened < mostVoxels) {
            voxel = opened++;
        } else if (slots[i] > 0) {
            voxel = voxelOf[firsts[i]];
        }
        voxelOf[i] = voxel;
        if (voxel >= 0) {
            pointCounts[voxel] = slots[i] + 1;
        }
    }
    *voxelCount = opened;
}

__global__ void fillVoxels(float4 const* __restrict__ points, int3 const* __restrict__ cells,
                           int const* __restrict__ voxelOf, int const* __restrict__ slots,
                           int count, int mostPoints, float4* __restrict__ voxels,
                           int3* __restrict__ coords) {
    int const i = threadNumber();
    if (i < count && voxelOf[i] >= 0) {
        voxels[voxelOf[i] * mostPoints + slots[i]] = points[i];
        if (slots[i] == 0) {
            coords[voxelOf[i]] = cells[i];
        }
    }
}

} // extern "C"

// A thread for each interval and channel, as in bev_pool_v2, which has only float32.
extern "C" __global__ void bevPool(float const* depth, float const* features,
                                   int const* depthIndices, int const* featureIndices,
                                   int const* cells, int const* starts, int const* lengths,
                                   int intervals, int channels, float* output) {
    int const thread = blockIdx.x * blockDim.x + threadIdx.x;
    int const interval = thread / channels;
    int const channel = thread % channels;
    if (interval >= intervals) {
        return;
    }
    int const start = starts[interval];
    float sum = 0;
    for (int point = start; point < start + lengths[interval]; ++point) {
        sum += depth[depthIndices[point]] * features[featureIndices[point] * channels + channel];
    }
    output[cells[start] * channels + channel] = sum;
}
