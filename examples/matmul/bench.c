// Times matmul() and checks it against a product in double precision.

#include <stdio.h>
#include <time.h>

enum { N = 256, LEAST_CALLS = 2 };
static const double LEAST_SECONDS = 0.025, TOLERANCE = 1e-3;

void matmul(int n, const float *a, const float *b, float *c);

static _Alignas(64) float a[N * N], b[N * N], c[N * N];

// CPU time, so that other programs on the machine hardly count.
static double cpu_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

static float next_random(void) {
    static unsigned state = 1;
    state = state * 1664525u + 1013904223u;
    return (state >> 8) / 8388608.0f - 1;
}

static int is_correct(void) {
    for (int i = 0; i < N; i++) {
        double expected[N] = {0};
        for (int k = 0; k < N; k++) {
            for (int j = 0; j < N; j++) expected[j] += (double)a[i * N + k] * b[k * N + j];
        }
        for (int j = 0; j < N; j++) {
            double error = c[i * N + j] - expected[j];
            if (!(error < TOLERANCE && error > -TOLERANCE)) {
                fprintf(stderr, "wrong result: c[%d][%d] is %g, not %g\n", i, j, c[i * N + j], expected[j]);
                return 0;
            }
        }
    }
    return 1;
}

int main(void) {
    double best = 1e9, total = 0;
    for (int call = 0; call < LEAST_CALLS || total < LEAST_SECONDS; call++) {
        // New inputs for each call, so that an earlier result is of no use.
        for (int i = 0; i < N * N; i++) a[i] = next_random(), b[i] = next_random();
        double start = cpu_seconds();
        matmul(N, a, b, c);
        double seconds = cpu_seconds() - start;
        total += seconds;
        if (seconds < best) best = seconds;
    }
    if (!is_correct()) return 1;
    printf("gflops: %.3f\n", 2e-9 * N * N * N / best);
    return 0;
}
