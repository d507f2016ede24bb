//! The rules for a command in a copy that no eval uses. Nothing that it writes may reach an eval,
//! and an eval reads the whole machine: so all is read-only but what is opened here.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};

use super::{SandboxRules, with};
use crate::process::{Confinement, PathAccess};
use crate::text::lazy_regex;

const SYSTEM: [&str; 13] = [
    "/bin", "/boot", "/dev", "/etc", "/lib", "/lib64", "/nix", "/opt", "/proc", "/run", "/sbin",
    "/sys", "/usr",
];
/// In the home folder.
const LOGINS: [&str; 16] = [
    ".aws",
    ".azure",
    ".cache/huggingface/token",
    ".cargo/credentials.toml",
    ".claude",
    ".claude.json",
    ".codex",
    ".config/gcloud",
    ".config/gh",
    ".docker",
    ".gemini",
    ".git-credentials",
    ".kube",
    ".netrc",
    ".pypirc",
    ".ssh",
];

pub struct Aside<'a> {
    pub copy: &'a Path,
    pub hides_history: bool,
    /// Paths in the checkout to hide besides the scope's.
    pub unseen: &'a [PathBuf],
    /// A folder that it names by its absolute path stays writable, as it does for any command.
    pub command: &'a str,
    /// The plan's `setup` and `compile` with their scripts. Their folders hold the eval's build.
    pub building: &'a str,
    /// The eval with its scripts. Its folders stay in sight.
    pub eval: &'a str,
}

impl SandboxRules {
    /// For an agent's command, which may also write in `writable`.
    pub fn for_run(&self, aside: &Aside, writable: &[PathBuf]) -> Option<Confinement> {
        let agents = self.for_agent(aside.copy, aside.hides_history)?;
        let temporary = [env::temp_dir(), "/tmp".into(), "/var/tmp".into(), "/dev/shm".into()];
        let common: Vec<PathBuf> = temporary.iter().cloned().chain(env::home_dir()).collect();
        let is_common = |path: &Path| common.iter().any(|common| common.starts_with(path));
        // A new temporary folder would take these out of sight.
        let values = env::vars_os().flat_map(|(_, value)| Vec::from_iter(env::split_paths(&value)));
        let needed = values.filter(|path| temporary.iter().any(|top| path.starts_with(top)));
        let needed: BTreeSet<PathBuf> = needed.filter(|path| !is_common(path)).collect();
        let programs = Vec::from_iter(env::split_paths(&env::var_os("PATH").unwrap_or_default()));
        let installed = programs
            .iter()
            .filter(|bin| bin.is_absolute())
            .map(|bin| bin.parent().filter(|prefix| !is_common(prefix)).unwrap_or(bin).to_owned());
        let installed: BTreeSet<PathBuf> = installed.filter(|path| !is_common(path)).collect();
        let [own, builds, evals] =
            [aside.command, aside.building, aside.eval].map(|text| folders_named(text, &is_common));
        let for_results = own.iter().filter(|folder| {
            let overlaps = |build: &PathBuf| folder.starts_with(build) || build.starts_with(folder);
            is_for_results(folder, &temporary) && !builds.iter().any(overlaps)
        });

        let (home, [top, devices, processes]) =
            (env::home_dir(), ["/", "/dev", "/proc"].map(PathBuf::from));
        let named = own.iter().chain(&builds).chain(&evals);
        let in_sight = named.filter(|it| temporary.iter().any(|top| it.starts_with(top)));
        let logins = home.iter().flat_map(|home| LOGINS.map(|login| home.join(login)));
        let unseen = aside.unseen.iter().map(|path| self.checkout.join(path)).chain(logins);
        let unseen: Vec<PathBuf> = unseen.filter(|path| !aside.copy.starts_with(path)).collect();
        let rules = with(PathAccess::ReadOnly, [&top])
            .chain(with(PathAccess::Write, [&devices, &processes]))
            .chain(with(PathAccess::PreferPrivate, &temporary))
            .chain(with(PathAccess::ReadOnly, needed.iter().chain(in_sight).chain(&home)))
            .chain(with(PathAccess::Write, for_results))
            .chain(with(PathAccess::ReadOnly, installed.iter().chain(&self.shared)))
            .chain(agents.rules)
            .chain(with(PathAccess::Unreadable, &unseen))
            .chain(with(PathAccess::Write, writable));
        Some(Confinement::new(agents.sandbox, rules.collect()))
    }
}

/// By their real paths. `$NAME` counts as what it stands for.
fn folders_named(commands: &str, is_common: &dyn Fn(&Path) -> bool) -> BTreeSet<PathBuf> {
    lazy_regex!(PATH = r#"(?:^|[\s"'=<>(])(?:\$\{?(\w+)\}?"?|/[\w.+@-]+)[\w./+@-]*"#);
    lazy_regex!(VARIABLE = r#"^\$\{?(\w+)\}?"?"#);
    let folder = |found: regex::Match| {
        let word = found.as_str().trim_start_matches(|c| c != '/' && c != '$');
        let value = |name: &regex::Captures| env::var(&name[1]).unwrap_or("?".into());
        let path = PathBuf::from(&*VARIABLE.replace(word, value));
        let folder = path.ancestors().take(3).find(|it| it.is_absolute() && it.is_dir())?;
        folder.canonicalize().ok().filter(|real| !is_common(real))
    };
    PATH.find_iter(commands).filter_map(folder).take(200).collect()
}

/// Not the system's, no cache, and none of the dot folders in which programs keep their state.
fn is_for_results(folder: &Path, temporary: &[PathBuf]) -> bool {
    let in_home = env::home_dir().and_then(|home| Some(folder.strip_prefix(home).ok()?.to_owned()));
    let is_temporary = temporary.iter().any(|top| folder.starts_with(top));
    let is_systems = SYSTEM.iter().any(|top| folder.starts_with(top))
        || folder.starts_with("/var") && !is_temporary;
    let is_state = folder.to_string_lossy().to_lowercase().contains("cache")
        || in_home.is_some_and(|path| path.to_string_lossy().starts_with('.'));
    !(is_systems || is_state)
}
