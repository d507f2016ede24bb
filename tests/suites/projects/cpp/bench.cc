#include <benchmark/benchmark.h>

#include "work.h"

static void spin(long size) {
  for (long at = 0; at < size * WORK; at++) benchmark::DoNotOptimize(at);
}

static void BM_Fill(benchmark::State& state) {
  for (auto _ : state) spin(state.range(0));
  state.SetBytesProcessed(state.iterations() * state.range(0) * 8);
  state.SetComplexityN(state.range(0));
}
BENCHMARK(BM_Fill)->Arg(8)->Arg(4096)->Complexity();

template <class First, class Second>
static void BM_Pair(benchmark::State& state) {
  for (auto _ : state) spin(1000000);
  state.counters["misses"] = 1500;
  state.SetLabel("a label");
}
BENCHMARK_TEMPLATE(BM_Pair, int, long)->Unit(benchmark::kMillisecond)->UseRealTime();

static void BM_Broken(benchmark::State& state) { state.SkipWithError("needs a disk"); }
BENCHMARK(BM_Broken);

BENCHMARK_MAIN();
