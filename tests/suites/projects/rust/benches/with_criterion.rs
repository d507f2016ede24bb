use criterion::{criterion_group, criterion_main, BenchmarkId, Criterion, Throughput};
use shapes::fill;

fn benches(c: &mut Criterion) {
    c.bench_function("fill 2", |b| b.iter(|| fill(2)));
    c.bench_function("a name that is too long for its column", |b| b.iter(|| fill(1000)));
    let mut group = c.benchmark_group("sized");
    for size in [100, 200_000] {
        group.throughput(Throughput::Bytes(size * 8));
        group.bench_function(BenchmarkId::new("fill", size), |b| b.iter(|| fill(size)));
    }
    group.finish();
}

criterion_group!(all, benches);
criterion_main!(all);
