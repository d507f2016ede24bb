pub const WORK: u64 = 1;

pub fn fill(size: u64) -> Vec<u64> {
    (0..size * WORK).collect()
}
