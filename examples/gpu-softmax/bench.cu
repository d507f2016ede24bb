// Times softmax() with CUDA events and checks it against the CPU in double precision.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

constexpr int ROWS = 8192, COLUMNS = 4096, WARM_UP_CALLS = 20, TIMED_CALLS = 101;
constexpr size_t COUNT = size_t{ROWS} * COLUMNS, BYTES = COUNT * sizeof(float);
constexpr double RELATIVE_TOLERANCE = 1e-4;

void softmax(const float *input, float *output, int rows, int columns);

static void check(cudaError_t status) {
    if (status == cudaSuccess) return;
    std::fprintf(stderr, "CUDA failed: %s\n", cudaGetErrorString(status));
    std::exit(1);
}

static bool is_correct(const std::vector<float> &input, const std::vector<float> &output) {
    std::vector<double> odds(COLUMNS);
    for (size_t row = 0; row < ROWS; row++) {
        const float *x = &input[row * COLUMNS], *y = &output[row * COLUMNS];
        double sum = 0;
        for (int i = 0; i < COLUMNS; i++) sum += odds[i] = std::exp(double{x[i]});
        for (int i = 0; i < COLUMNS; i++) {
            double expected = odds[i] / sum;
            if (!(std::abs(y[i] - expected) <= RELATIVE_TOLERANCE * expected)) {
                std::fprintf(stderr, "wrong result: row %zu, column %d is %g, not %g\n", row, i, y[i], expected);
                return false;
            }
        }
    }
    return true;
}

int main() {
    float *device_input, *device_output;
    cudaEvent_t start, stop;
    check(cudaMalloc(&device_input, BYTES));
    check(cudaMalloc(&device_output, BYTES));
    check(cudaEventCreate(&start));
    check(cudaEventCreate(&stop));

    // Odd rows overflow a kernel that does not subtract the maximum.
    std::vector<float> input(COUNT), output(COUNT);
    std::minstd_rand rng(1);
    std::uniform_real_distribution<float> logit(-8, 8);
    for (size_t i = 0; i < COUNT; i++) input[i] = logit(rng) + 100 * (i / COLUMNS % 2);
    check(cudaMemcpy(device_input, input.data(), BYTES, cudaMemcpyHostToDevice));

    std::vector<float> times;
    for (int call = -WARM_UP_CALLS; call < TIMED_CALLS; call++) {
        // Fills the output with NaN, so that every call has to write all of it.
        check(cudaMemset(device_output, 0xff, BYTES));
        check(cudaEventRecord(start));
        softmax(device_input, device_output, ROWS, COLUMNS);
        check(cudaGetLastError());
        check(cudaEventRecord(stop));
        check(cudaEventSynchronize(stop));
        float milliseconds;
        check(cudaEventElapsedTime(&milliseconds, start, stop));
        if (call >= 0) times.push_back(milliseconds);
    }

    check(cudaMemcpy(output.data(), device_output, BYTES, cudaMemcpyDeviceToHost));
    if (!is_correct(input, output)) return 1;
    std::sort(times.begin(), times.end());
    std::printf("kernel_us: %.2f\n", times[TIMED_CALLS / 2] * 1e3);
    return 0;
}
