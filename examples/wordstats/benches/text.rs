use std::hint::black_box;

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};

/// The same made-up prose each time, with a few common words and many rare ones.
fn prose(words: usize) -> String {
    let syllables = ["Ka", "lo", "mi", "ne", "ru", "sa", "té", "vo"];
    let mut state = 1_u32;
    let mut below = |limit: usize| {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (state >> 16) as usize % limit
    };
    let mut text = String::new();
    for _ in 0..words {
        (0..=below(4)).for_each(|_| text += syllables[below(syllables.len())]);
        text += [" ", " ", ", ", ".\n"][below(4)];
    }
    text
}

fn words(c: &mut Criterion) {
    let text = prose(1000);
    c.bench_function("words", |b| b.iter(|| wordstats::words(black_box(&text))));
}

fn frequencies(c: &mut Criterion) {
    let mut group = c.benchmark_group("frequencies");
    for size in [100, 2000] {
        let text = prose(size);
        group.throughput(Throughput::Bytes(text.len() as u64));
        group.bench_function(BenchmarkId::from_parameter(size), |b| {
            b.iter(|| wordstats::frequencies(black_box(&text)))
        });
    }
}

fn distance(c: &mut Criterion) {
    let text = prose(20);
    let reversed: String = text.chars().rev().collect();
    c.bench_function("distance", |b| {
        b.iter(|| wordstats::distance(black_box(&text), black_box(&reversed)))
    });
}

criterion_group!(benches, words, frequencies, distance);
criterion_main!(benches);
