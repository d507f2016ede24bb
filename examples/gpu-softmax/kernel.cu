// Softmax along each row of a row-major matrix whose width is a multiple of 4.

#include <math.h>

#define THREADS 32  // tune: 32, 64, 128, 256, 512, 1024
#define WIDTH 1     // tune: 1, 2, 4
#define CACHE 0     // tune: 0, 1
#define FAST_EXP 0  // tune: 0, 1

constexpr int WARP = 32;

struct alignas(4 * WIDTH) Chunk {
    float value[WIDTH];
};

__device__ float exponential(float x) { return FAST_EXP ? __expf(x) : expf(x); }

// Combines a value from each thread of the block, and gives every thread the result.
template <typename Combine>
__device__ float reduce(float value, Combine combine) {
    __shared__ float of_warp[THREADS / WARP];
    for (int lanes = WARP / 2; lanes > 0; lanes /= 2) {
        value = combine(value, __shfl_xor_sync(0xffffffffu, value, lanes));
    }
    if (threadIdx.x % WARP == 0) of_warp[threadIdx.x / WARP] = value;
    __syncthreads();
    value = of_warp[0];
    for (int warp = 1; warp < THREADS / WARP; warp++) value = combine(value, of_warp[warp]);
    __syncthreads();
    return value;
}

// A block for each row. A thread reads back only the chunks that it cached itself.
__global__ void __launch_bounds__(THREADS) softmax_row(const Chunk *input, Chunk *output, int chunks) {
    extern __shared__ Chunk cached[];
    input += (size_t)blockIdx.x * chunks;
    output += (size_t)blockIdx.x * chunks;
    const Chunk *again = CACHE ? cached : input;

    float top = -INFINITY;
    for (int i = threadIdx.x; i < chunks; i += THREADS) {
        Chunk chunk = input[i];
        if (CACHE) cached[i] = chunk;
        for (float x : chunk.value) top = fmaxf(top, x);
    }
    top = reduce(top, [](float a, float b) { return fmaxf(a, b); });

    float sum = 0;
    for (int i = threadIdx.x; i < chunks; i += THREADS) {
        Chunk chunk = again[i];
        for (float x : chunk.value) sum += exponential(x - top);
    }
    float scale = 1 / reduce(sum, [](float a, float b) { return a + b; });

    for (int i = threadIdx.x; i < chunks; i += THREADS) {
        Chunk chunk = again[i];
        for (float &x : chunk.value) x = exponential(x - top) * scale;
        output[i] = chunk;
    }
}

void softmax(const float *input, float *output, int rows, int columns) {
    size_t shared_bytes = CACHE ? columns * sizeof(float) : 0;
    softmax_row<<<rows, THREADS, shared_bytes>>>((const Chunk *)input, (Chunk *)output, columns / WIDTH);
}
