#![feature(test)]
extern crate test;

use shapes::fill;

#[bench]
fn small(b: &mut test::Bencher) {
    b.iter(|| fill(2));
}

#[test]
fn is_no_benchmark() {}

mod sized {
    #[bench]
    fn large(b: &mut test::Bencher) {
        b.bytes = 80_000;
        b.iter(|| shapes::fill(10_000));
    }
}
