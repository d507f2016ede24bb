//! Proves that the eval reads the copy's `file`: with it broken or gone, the eval must fail or change.

use super::intro;
use crate::climb::Climb;
use crate::error::{Error, Result};
use crate::repo::{Changes, Mode};
use crate::scope::read_script;
use crate::session::held;

const SYNTAX_ERROR: &[u8] = b")]} upslope probes the eval with this syntax error \"'\n";

impl Climb {
    pub(in crate::climb) async fn probe(&self) -> Result<()> {
        let (session, start) = (&self.session, self.incumbent().commit);
        let activity = session.board.begin("probing that the eval reads the file");
        let mut files = session.repo.files(&start)?;
        files.retain(|(path, entry)| {
            entry.mode != Mode::Link && self.workshop.scope.is_editable(path)
        });
        let broken = files.iter().map(|(path, entry)| {
            Ok((path.clone(), Some(session.repo.write(path, SYNTAX_ERROR, entry.mode)?)))
        });
        let broken: Changes = broken.collect::<Result<_>>()?;
        let removed: Changes = files.iter().map(|(path, _)| (path.clone(), None)).collect();

        let mut bench = self.workshop.bench().await;
        for changes in [broken, removed] {
            let commit =
                session.repo.commit(&session.repo.edit(&start, &changes)?, &[&start], "Probe\n")?;
            let beside = Some(&*self.facts.runs[0].place);
            match self.run_eval(&mut bench, &commit, beside, &activity).await? {
                Ok(sample) if !held(&self.judge).differs(0, &sample.place, sample.value) => {}
                _ => return Ok(()),
            }
        }
        let names: Vec<String> =
            files.iter().take(3).map(|(path, _)| intro::as_typed(session, path)).collect();
        let (cause, fix) = self.likely_cause()?;
        Err(Error::failed(format!(
            "the eval does not depend on {}: in a copy, with a syntax error there and then with \
             no such file, it gave the same result.\n{cause}",
            names.join(", ")
        ))
        .fix(format!("{fix}. If the eval rightly copes without the file, add `probe: false`")))
    }

    fn likely_cause(&self) -> Result<(String, &'static str)> {
        let checkout = self.session.repo.root.to_string_lossy();
        let mut texts = vec![("`eval`".to_owned(), self.target.eval.clone())];
        for script in self.workshop.scope.scripts() {
            texts.extend(read_script(script)?.map(|text| (script.display().to_string(), text)));
        }
        Ok(match texts.iter().find(|(_, text)| text.contains(&*checkout)) {
            Some((name, _)) => (
                format!("{name} has an absolute path into your checkout, so it would measure the original."),
                "make that path relative, or add `in_place: true`",
            ),
            None => (
                "It may load your checkout through an editable install or an absolute path, or run \
                 a stale binary, or read an old result that git ignores."
                    .to_owned(),
                "for an editable install, add `setup: .venv/bin/pip install -e .` for a virtualenv in the \
                 project, or put `PYTHONPATH=src` (or `.`) before the eval; for a binary, build it \
                 in the eval, as in `make -s && ./bench`; for a fixed path, add `in_place: true`",
            ),
        })
    }
}
