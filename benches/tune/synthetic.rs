//! Objectives with a known least loss of 0.

use upslope::tuner::{Setting, SourceFile};

use super::climb::{Method, climb};

pub struct Objective {
    pub name: &'static str,
    /// The first value and the marker of each knob.
    knobs: &'static [(&'static str, &'static str)],
    /// None is a crash.
    loss: fn(&[f64]) -> Option<f64>,
    /// The standard deviation of a measurement.
    noise: f64,
}

const POWERS: &str = "1, 2, 4, 8, 16, 32, 64, 128";

fn bowl(x: impl IntoIterator<Item = f64>, centre: &[f64]) -> f64 {
    x.into_iter().zip(centre).map(|(x, centre)| (x - centre).powi(2)).sum()
}

fn mixed_bowl(x: &[f64]) -> Option<f64> {
    Some(bowl([x[0].log2(), x[1].log10() * 2.0, x[2] / 3.0, x[3] * 5.0], &[5.0, -5.0, 4.0, 1.5]))
}

const MIXED: &[(&str, &str)] =
    &[("2", POWERS), ("0.1", "1e-5..1 log"), ("2", "1..20"), ("0.9", "0..1")];

pub const OBJECTIVES: &[Objective] = &[
    Objective {
        name: "bowl, 4 lists",
        knobs: &[("1", POWERS); 4],
        loss: |x| Some(bowl(x.iter().map(|x| x.log2()), &[5.0, 2.0, 6.0, 3.0])),
        noise: 0.0,
    },
    Objective { name: "bowl, a list and 3 ranges", knobs: MIXED, loss: mixed_bowl, noise: 0.0 },
    Objective { name: "the same with noise of sd 2", knobs: MIXED, loss: mixed_bowl, noise: 2.0 },
    Objective {
        name: "cone, 3 wide ranges",
        knobs: &[("0", "0..100"); 3],
        loss: |x| Some((x[0] - 71.0).abs() + (x[1] - 18.0).abs() + (x[2] - 55.0).abs()),
        noise: 0.0,
    },
    Objective {
        name: "bowl, 8 ranges",
        knobs: &[("0", "0..9"); 8],
        loss: |x| Some(bowl(x.iter().copied(), &[7.0, 2.0, 5.0, 9.0, 3.0, 6.0, 1.0, 4.0])),
        noise: 0.0,
    },
    Objective {
        name: "the same, starting close",
        knobs: &[("4", "0..9"); 8],
        loss: |x| Some(bowl(x.iter().copied(), &[4.0, 2.0, 5.0, 4.0, 7.0, 4.0, 3.0, 4.0])),
        noise: 0.0,
    },
    Objective {
        name: "3 of 16 knobs matter",
        knobs: &[("0", "0..9"); 16],
        loss: |x| Some(bowl([x[2], x[7], x[13]], &[7.0, 3.0, 5.0])),
        noise: 0.0,
    },
    Objective {
        name: "10 switches",
        knobs: &[("0", "0, 1"); 10],
        loss: |x| {
            Some(
                x.iter()
                    .zip(1..)
                    .map(|(x, n)| f64::from(n) * (x - f64::from(n % 3 > 0)).abs())
                    .sum(),
            )
        },
        noise: 0.0,
    },
    Objective {
        name: "4 lists in no order",
        knobs: &[("0a", "0a, 1b, 2c, 3d, 4e"); 4],
        loss: |x| Some(x.iter().zip(1..).map(|(x, n)| (x * 3.0 + f64::from(n)) % 5.0).sum()),
        noise: 0.0,
    },
    Objective {
        name: "ridge beside crashes",
        knobs: &[("1", POWERS); 4],
        loss: |x| {
            let across = [x[0] * x[1], x[0] / x[1], x[2] * x[3], x[2].sqrt()].map(f64::log2);
            (x[0] * x[1] * x[2] <= 2048.0).then(|| bowl(across, &[7.0, 1.0, 6.0, 2.0]))
        },
        noise: 0.0,
    },
    Objective {
        name: "Rosenbrock, 2 ranges",
        knobs: &[("-1.5", "-2..2"); 2],
        loss: |x| Some(100.0 * (x[1] - x[0] * x[0]).powi(2) + (1.0 - x[0]).powi(2)),
        noise: 0.0,
    },
];

impl Objective {
    pub fn source(&self) -> SourceFile {
        let line = |(index, (first, marker))| format!("x{index:02} = {first}  # tune: {marker}\n");
        SourceFile {
            path: self.name.into(),
            text: self.knobs.iter().copied().enumerate().map(line).collect(),
        }
    }

    pub fn loss(&self, setting: &Setting) -> Option<f64> {
        let number =
            |text: &String| text.trim_end_matches(char::is_alphabetic).parse().expect("a number");
        (self.loss)(&setting.values().map(number).collect::<Vec<_>>())
    }

    /// The true loss of the setting that looked best.
    pub fn loss_after(&self, method: Method, cycles: usize, seed: u64) -> f64 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (_, best) = climb(method, self.source(), cycles, seed, |_, setting| {
            let normal = (0..12).map(|_| rng.f64()).sum::<f64>() - 6.0;
            Some(self.noise * normal - self.loss(setting)?)
        });
        self.loss(&best).expect("a crash is never kept")
    }
}
