use divan::counter::{BytesCount, ItemsCount};
use shapes::fill;

#[global_allocator]
static ALLOCATOR: divan::AllocProfiler = divan::AllocProfiler::system();

#[divan::bench]
fn small() -> Vec<u64> {
    fill(2)
}

#[divan::bench]
#[ignore]
fn skipped() {}

mod sized {
    use super::*;

    #[divan::bench(args = [100, 200_000])]
    fn filled(bencher: divan::Bencher, size: u64) {
        bencher.counter(BytesCount::new(size * 8)).counter(ItemsCount::new(size)).bench(|| fill(size))
    }

    #[divan::bench(types = [u8, Vec<u64>], threads = [1, 2])]
    fn empty<T: Default>() -> (T, Vec<u64>) {
        (T::default(), fill(10))
    }
}

fn main() {
    divan::main();
}
