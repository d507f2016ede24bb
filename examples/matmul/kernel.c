// C = A * B for row-major square matrices whose side n is a multiple of 256.
// With every knob at its first value, this is the textbook triple loop.

#define LANES 1    // tune: 1, 2, 4, 8
#define ROWS 1     // tune: 1, 2, 4, 8
#define VECTORS 1  // tune: 1, 2, 4
#define DEPTH 1    // tune: 1, 4, 16, 64, 256
#define UNROLL 0   // tune: 0, 1
#define PACK 0     // tune: 0, 1

#if LANES == 1
typedef float vector;
#else
typedef float vector __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
#endif

#if UNROLL
#define EACH(index, count) _Pragma("GCC unroll 8") for (int index = 0; index < count; index++)
#else
#define EACH(index, count) for (int index = 0; index < count; index++)
#endif

// On x86-64, eight lanes take instructions that not every processor has.
#if LANES == 8 && defined(__x86_64__)
#define TARGET __attribute__((target("avx2,fma")))
#define SUPPORTED (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
#else
#define TARGET
#define SUPPORTED 1
#endif

enum { COLUMNS = VECTORS * LANES };

// Adds DEPTH products to each entry of a ROWS by COLUMNS tile of C.
TARGET static inline void tile(int n, const float *a, const float *b, int b_stride, float *c) {
    vector sum[ROWS][VECTORS];
    EACH(r, ROWS) EACH(v, VECTORS) sum[r][v] = ((const vector *)(c + r * n))[v];
    for (int k = 0; k < DEPTH; k++) {
        const vector *b_row = (const vector *)(b + k * b_stride);
        EACH(r, ROWS) EACH(v, VECTORS) sum[r][v] += a[r * n + k] * b_row[v];
    }
    EACH(r, ROWS) EACH(v, VECTORS) ((vector *)(c + r * n))[v] = sum[r][v];
}

TARGET static void add_by_tiles(int n, const float *a, const float *b, float *c) {
    for (int j = 0; j < n; j += COLUMNS) {
        // With PACK, the columns of B in use are first copied side by side.
        float packed[PACK ? n * COLUMNS : 1];
        for (int k = 0; PACK && k < n; k++) {
            for (int x = 0; x < COLUMNS; x++) packed[k * COLUMNS + x] = b[k * n + j + x];
        }
        const float *panel = PACK ? packed : b + j;
        int stride = PACK ? COLUMNS : n;
        for (int i = 0; i < n; i += ROWS) {
            for (int k = 0; k < n; k += DEPTH) {
                tile(n, a + i * n + k, panel + k * stride, stride, c + i * n + j);
            }
        }
    }
}

void matmul(int n, const float *a, const float *b, float *c) {
    for (int i = 0; i < n * n; i++) c[i] = 0;
    if (SUPPORTED) {
        add_by_tiles(n, a, b, c);
        return;
    }
    for (int i = 0; i < n * n; i++) {
        for (int k = 0; k < n; k++) c[i] += a[i / n * n + k] * b[k * n + i % n];
    }
}
