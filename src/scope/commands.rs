//! Reads from a shell command which files it names, and which of them it may run.

use std::path::{Path, PathBuf};

use crate::files::{has_extension, normalise};
use crate::text::lazy_regex;

const RUNNERS: &[&str] = &[
    ".", "source", "sh", "bash", "zsh", "dash", "python", "pypy", "pytest", "torchrun", "launch",
    "run", "node", "tsx", "deno", "bun", "ruby", "perl", "php", "lua", "julia", "Rscript", "awk",
    "exec", "time", "timeout", "env", "nice", "taskset", "numactl", "srun", "mpirun", "java",
];

/// Programs that read their instructions from a file that the command does not name.
const IMPLIED: &[(&str, &[&str])] = &[
    ("make", &["Makefile", "makefile", "GNUmakefile"]),
    ("just", &["justfile", "Justfile"]),
    ("npm", &["package.json"]),
    ("pnpm", &["package.json"]),
    ("yarn", &["package.json"]),
];

/// One simple command of a pipeline or list.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Simple {
    /// The first of these that is a script gets run.
    pub runnable: Vec<PathBuf>,
    pub named: Vec<PathBuf>,
}

pub(super) fn simple_commands(command: &str, folder: &Path) -> Vec<Simple> {
    lazy_regex!(
        FOLDER = {
            let variable = r#"\$(?:\w+|\{[^}]*\}|\((?:\w+|dirname [^)]*)\))"#;
            format!(r#"{variable}("?)/"#)
        }
    );
    lazy_regex!(PYTHON = r"\$(?:\(PY\w*\)|\{PY[^}]*\}|PY\w*)");
    // A variable before a slash is most often the script's own folder, or the project's.
    let command = FOLDER.replace_all(command, "$1./");
    let command = PYTHON.replace_all(&command, "python").replace("\t@", "\t");
    let spaced = command.replace("\\\n", " ").replace(['>'], " > ").replace('<', " ");
    let spaced = spaced.replace('\n', "\n;\n").replace([';', '&', '|', '(', ')', '`'], " ; ");
    let plain = || spaced.split_whitespace().map(str::to_owned).collect();
    let words: Vec<String> = shlex::split(&spaced).unwrap_or_else(plain);

    let mut folder = folder.to_owned();
    let mut commands = Vec::new();
    for words in words.split(|word| word == ";") {
        let mut simple = Simple::default();
        let mut runs = true;
        let mut previous = "";
        let skipped =
            |word: &&String| word.contains('=') || ["do", "then", "if"].contains(&&***word);
        for (position, word) in words.iter().skip_while(skipped).enumerate() {
            let program = word.rsplit('/').next().unwrap_or(word);
            let versionless = program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
            let is_runner = RUNNERS.contains(&program) || RUNNERS.contains(&versionless);
            let path = normalise(&folder.join(word.split("::").next().unwrap_or(word)));
            match previous {
                ">" => {}
                "cd" => folder = path,
                "import" | "from" => simple.runnable.push(path.with_extension("py")),
                "-c" if runs => commands.extend(simple_commands(word, &folder)),
                "-m" if runs && !is_runner => {
                    let module = folder.join(word.replace('.', "/"));
                    simple
                        .runnable
                        .extend([module.with_extension("py"), module.join("__main__.py")]);
                }
                "--bench" => simple.runnable.push(folder.join(format!("benches/{word}.rs"))),
                _ if word.starts_with('-') || word == ">" => {}
                _ if runs && !is_compiled(&path) => simple.runnable.push(path),
                _ => simple.named.push(path),
            }
            if let Some((_, files)) = IMPLIED.iter().find(|(name, _)| *name == program) {
                simple.runnable.extend(files.iter().map(|file| folder.join(file)));
            }
            // After a compiler or `cat`, the files that follow are data.
            runs = is_runner || (runs && position > 0);
            previous = word;
        }
        commands.push(simple);
    }
    commands
}

/// The paths that `command` itself may run.
pub fn scripts_named(command: &str, folder: &Path) -> Vec<PathBuf> {
    simple_commands(command, folder).into_iter().flat_map(|simple| simple.runnable).collect()
}

fn is_compiled(path: &Path) -> bool {
    has_extension(path, &["c", "cc", "cpp", "cxx", "cu", "h", "hpp", "s", "f90"])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn may_run(command: &str, path: &str) -> bool {
        let commands = simple_commands(command, Path::new("/top"));
        commands.iter().any(|simple| simple.runnable.contains(&Path::new("/top").join(path)))
    }

    #[test]
    fn finds_the_script_that_a_command_runs() {
        assert!(may_run("N=3 .venv/bin/python3.11 -u eval.py >log 2>&1", "eval.py"));
        assert!(may_run("cd sub && uv run 'my eval.py' | tail -1", "sub/my eval.py"));
        assert!(may_run("python -m bench.run", "bench/run.py"));
        assert!(may_run("bash -c 'make -s && ./go.sh'", "go.sh"));
        assert!(may_run("make -s bench", "Makefile"));
        assert!(may_run("bench:\n\t@$(PYTHON) ev.py", "ev.py"));
        assert!(may_run("D=$(dirname \"$0\"); python3 \"$D/ev.py\"", "ev.py"));
        assert!(may_run("python3 \"$(dirname \"$0\")/ev.py\"", "ev.py"));
        assert!(may_run("python3 -c 'import ev; ev.main()'", "ev.py"));
        assert!(may_run("cargo bench --bench sort", "benches/sort.rs"));
    }

    #[test]
    fn sources_and_outputs_are_not_run() {
        assert!(!may_run("\t$(CC) kernel.c", "kernel.c"));
        assert!(!may_run("cc -O2 kernel.c -o bench", "kernel.c"));
        assert!(!may_run("python eval.py > result.txt", "result.txt"));
    }
}
