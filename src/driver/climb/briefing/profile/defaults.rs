//! The profilers that serve when the plan names none. Each is a script around the eval, so that it
//! runs wherever the eval does.

use std::path::PathBuf;
use std::time::Duration;

use crate::driver::climb::Climb;
use crate::driver::climb::briefing::scratch::with_scripts;
use crate::error::{Doing, Result};
use crate::files::has_extension;
use crate::process::{Job, which};

const COMPILED: [&str; 11] = ["c", "cc", "cpp", "cxx", "h", "hpp", "rs", "go", "zig", "f90", "s"];

#[derive(Clone, Copy)]
pub(super) struct Profiler {
    pub name: &'static str,
    program: &'static str,
    script: &'static str,
}

const PY_SPY: Profiler =
    Profiler { name: "py-spy", program: "py-spy", script: include_str!("py-spy.sh") };
const CPROFILE: Profiler =
    Profiler { name: "cProfile", program: "sh", script: include_str!("cprofile.sh") };
const PPROF: Profiler = Profiler { name: "pprof", program: "go", script: include_str!("pprof.sh") };
const PERF: Profiler = Profiler { name: "perf", program: "perf", script: include_str!("perf.sh") };

/// Those that can show the code that the agent may change, the best first.
pub(super) fn suiting(climb: &Climb) -> Result<Vec<Profiler>> {
    let session = &climb.session;
    let mut files: Vec<PathBuf> = session.base.files_at(&session.base.start)?;
    files.retain(|path| climb.copies.scope.is_editable(path));
    let count = |endings: &[&str]| files.iter().filter(|it| has_extension(it, endings)).count();
    let is_go_test =
        count(&["go"]) > 0 && with_scripts(climb, &climb.target.eval)?.contains("go test");
    let (python, compiled) = (count(&["py"]), count(&COMPILED));
    let all = [
        (PPROF, is_go_test),
        (PERF, compiled > python),
        (PY_SPY, python > 0),
        (CPROFILE, python > 0),
    ];
    let may_be_there =
        |it: &Profiler| !session.machine.runner.is_local() || which(it.program).is_some();
    Ok(all.into_iter().filter(|(it, suits)| *suits && may_be_there(it)).map(|(it, _)| it).collect())
}

impl Profiler {
    /// The command that profiles at most the first `span` of `eval`.
    pub(super) fn around(&self, eval: &str, span: Duration) -> Result<String> {
        // An eval that sets the path would lose the hook.
        let eval = eval.replace("PYTHONPATH=", "PYTHONPATH=${UPSLOPE_HOOK:+$UPSLOPE_HOOK:}");
        // Without a trap the shell becomes its last command, which py-spy then takes for a shell.
        let eval = format!("trap : EXIT; {eval}");
        let Job { program, args, .. } = Job::shell(&eval, "", span);
        let words: Vec<_> =
            [&program].into_iter().chain(&args).map(|it| it.to_string_lossy()).collect();
        let eval = shlex::try_join(words.iter().map(|word| &**word)).doing("quote the eval")?;
        let (seconds, common) = (span.as_secs().max(1), include_str!("common.sh"));
        Ok(format!("seconds={seconds}\nset -- {eval}\n{common}{}", self.script))
    }
}
