//! The baseline's first run, which learns what the eval makes for itself.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::{Order, Ran, Slot};
use crate::error::Result;
use crate::files::has_extension;
use crate::workspace::{Outputs, SetupReads, Survey};

const MOST_TRIALS: usize = 24;
/// A run without a true input mostly fails at once. Trials end after this many first runs' time,
/// or this many seconds if that is more.
const PATIENCE: (f64, f64) = (3.0, 30.0);
const MODELS: [&str; 14] = [
    "pt",
    "pth",
    "ckpt",
    "safetensors",
    "h5",
    "keras",
    "onnx",
    "gguf",
    "joblib",
    "pkl",
    "npz",
    "msgpack",
    "model",
    "weights",
];

/// What the start tells the user. Paths are from the top of the checkout.
#[derive(Default)]
pub struct Carried {
    /// The user's files that the eval makes for itself, and so is not given.
    pub old_outputs: Vec<PathBuf>,
    /// What each run makes anew, with its bytes.
    pub remade: BTreeMap<PathBuf, u64>,
    /// The ignored files that the eval reads, or their folders if they are many.
    pub inputs: Option<Vec<PathBuf>>,
    pub seconds: f64,
    /// The largest file that it writes that looks like a model.
    pub checkpoint: Option<PathBuf>,
    pub build_folders: BTreeSet<PathBuf>,
    pub has_objects: bool,
    pub setup_reads: SetupReads,
    /// Paths in `/tmp` and the cache folder that the code names, and that upslope leaves alone.
    pub elsewhere: Vec<PathBuf>,
}

impl Slot {
    /// Runs the eval with all of the user's files, then without each that it used. Returns a run
    /// that was given what all later ones will be.
    pub(super) async fn survey(&mut self, order: &Order<'_>) -> Result<Ran> {
        let (first, aftermath) = self.run_given(order, &Outputs::default(), true).await?;
        let (Some(copy), true) = (self.copy(), first.has_value()) else { return Ok(first) };
        let mut survey = Survey::new(copy.with(|copy| copy.users_paths()).await);
        survey.learn(&Outputs::default(), &aftermath.used);
        let inputs = self.machine.base.inventory.in_short(&aftermath.used.touched);
        let with_all = survey.outputs.clone();
        let (mut trials, mut spent, mut fitting) = (0, 0.0, None);
        while trials < MOST_TRIALS
            && spent < (PATIENCE.0 * first.seconds).max(PATIENCE.1)
            && let Some(absent) = survey.next_trial()
        {
            let (ran, aftermath) = self.run_given(order, &absent, true).await?;
            (trials, spent) = (trials + 1, spent + ran.seconds);
            if ran.has_value() {
                fitting = survey.learn(&absent, &aftermath.used).then_some((ran, aftermath));
            }
        }
        if fitting.is_none() && !survey.old_outputs().is_empty() {
            let last = self.run_given(order, &survey.outputs, false).await?;
            fitting = Some(last).filter(|(ran, _)| ran.has_value());
        }
        let fitting = fitting.filter(|_| !survey.old_outputs().is_empty());
        if fitting.is_none() {
            survey.outputs = with_all;
        }
        let (mut ran, aftermath) = fitting.unwrap_or((first, aftermath));
        ran.rewrote.extend(survey.outputs.listed());

        let models = aftermath.added.iter().filter(|(path, _)| has_extension(path, &MODELS));
        let checkpoint = models.max_by_key(|(_, bytes)| bytes).map(|(path, _)| path.clone());
        let mut remade = BTreeMap::<PathBuf, u64>::new();
        for (path, bytes) in aftermath.added {
            let top = path.ancestors().find(|above| remade.contains_key(*above)).unwrap_or(&path);
            *remade.entry(top.to_owned()).or_default() += bytes;
        }
        if !self.machine.work.warm.is_empty() {
            copy.with(|copy| copy.save_warm()).await?;
        }
        let (build_folders, has_objects) = copy.with(|copy| copy.staying()).await;
        self.carried = Carried {
            old_outputs: survey.old_outputs(),
            remade,
            inputs,
            checkpoint,
            seconds: ran.seconds,
            build_folders,
            has_objects,
            setup_reads: copy.with(|copy| copy.setup_reads()).await,
            elsewhere: aftermath.elsewhere,
        };
        self.learnt = Some(survey.outputs);
        Ok(ran)
    }
}
