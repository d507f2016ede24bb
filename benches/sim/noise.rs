//! Sources of noise: two made up and two recorded.

use std::f64::consts::TAU;
use std::sync::LazyLock;

use fastrand::Rng;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NoiseKind {
    Normal,
    /// Normal noise on a random walk of 0.3 sd a run.
    Drift,
    /// Milliseconds for a 320×320 matrix product in C, on two cores shared with compilers: skewed,
    /// with a median that moves between 9 and 23.
    CpuTrace,
    /// A small network's validation loss, one seed after another: independent and close to normal.
    LossTrace,
}

impl NoiseKind {
    pub const ALL: [NoiseKind; 4] =
        [NoiseKind::Normal, NoiseKind::Drift, NoiseKind::CpuTrace, NoiseKind::LossTrace];

    pub fn name(self) -> &'static str {
        match self {
            NoiseKind::Normal => "Normal",
            NoiseKind::Drift => "Drift",
            NoiseKind::CpuTrace => "CPU trace",
            NoiseKind::LossTrace => "Loss trace",
        }
    }

    fn trace(self) -> Option<&'static Trace> {
        static CPU: LazyLock<Trace> =
            LazyLock::new(|| Trace::read(include_str!("cpu-matmul-ms.txt")));
        static LOSS: LazyLock<Trace> =
            LazyLock::new(|| Trace::read(include_str!("training-loss.txt")));
        match self {
            NoiseKind::Normal | NoiseKind::Drift => None,
            NoiseKind::CpuTrace => Some(&CPU),
            NoiseKind::LossTrace => Some(&LOSS),
        }
    }
}

struct Trace {
    values: Vec<f64>,
    sd: f64,
}

impl Trace {
    fn read(text: &str) -> Trace {
        let values: Vec<f64> =
            text.lines().map(|line| line.parse().expect("a number a line")).collect();
        let squares: f64 = values.windows(2).map(|pair| (pair[1] - pair[0]).powi(2)).sum();
        Trace { sd: (squares / (values.len() - 1) as f64 / 2.0).sqrt(), values }
    }
}

/// An eval on one machine. It hands out its noise in order, whichever version runs.
pub struct Machine {
    kind: NoiseKind,
    rng: Rng,
    level: f64,
    position: usize,
}

impl Machine {
    /// A trace starts at a random line and wraps around.
    pub fn new(kind: NoiseKind, seed: u64) -> Machine {
        let mut rng = Rng::with_seed(seed);
        let position = kind.trace().map_or(0, |trace| rng.usize(..trace.values.len()));
        Machine { kind, rng, level: 100.0, position }
    }

    /// One sd in the metric's units.
    pub fn sd(&self) -> f64 {
        self.kind.trace().map_or(1.0, |trace| trace.sd)
    }

    /// Runs a version whose true gain over the baseline is `gain` sd.
    pub fn run(&mut self, gain: f64) -> f64 {
        if self.kind == NoiseKind::Drift {
            self.level += 0.3 * normal(&mut self.rng);
        }
        self.position += 1;
        let unchanged = match self.kind.trace() {
            Some(trace) => trace.values[self.position % trace.values.len()],
            None => self.level + normal(&mut self.rng),
        };
        unchanged - gain * self.sd()
    }
}

/// A standard normal value, by the Box-Muller transform.
pub fn normal(rng: &mut Rng) -> f64 {
    (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (TAU * rng.f64()).cos()
}
