//! What an agent's proposals really do.

use fastrand::Rng;

/// A proposal's true gain: 15% help, 30% do nothing and 55% harm, by an exponential amount whose
/// mean is `size`.
pub fn propose(rng: &mut Rng, size: f64) -> f64 {
    let amount = -size * (1.0 - rng.f64()).ln();
    match rng.f64() {
        ..0.15 => amount,
        ..0.45 => 0.0,
        _ => -amount,
    }
}
