//! File tools confined to the agent's copy.

use std::fs;
use std::io;
use std::path::{Component, Path, PathBuf};

use regex::Regex;
use walkdir::WalkDir;

use super::{Arguments, Parameter, Tool, argument};
use crate::agent::Access;
use crate::error::{self, Doing};
use crate::text;

const LARGEST_FILE: u64 = 16 << 20;
/// Characters in one answer.
const LONGEST_ANSWER: usize = 30_000;
const LONGEST_MATCH: usize = 300;

type Answer = Result<String, String>;

#[derive(Clone)]
pub(crate) struct FileTools {
    copy: PathBuf,
    folder: PathBuf,
    access: Access,
}

impl FileTools {
    /// Relative paths start at `folder`, which is inside `copy`.
    pub(crate) fn new(copy: &Path, folder: &Path, access: Access) -> error::Result<Self> {
        let real = |path: &Path| path.canonicalize().doing(format!("open {}", path.display()));
        Ok(FileTools { copy: real(copy)?, folder: real(folder)?, access })
    }

    pub(crate) fn tools(&self) -> Vec<Tool> {
        let file = || Parameter::required("path", "The file, relative to the working folder");
        let within = || Parameter::optional("path", "string", "Default: the working folder");
        let start = Parameter::optional("line", "integer", "The line to start at; default 1");
        let pattern = Parameter::required("pattern", "A regular expression");
        let mut tools = vec![
            Tool::new("list", "List a folder of the project, two levels deep.", &[within()]),
            Tool::new("read", "Read a text file of the project.", &[file(), start]),
            Tool::new("search", "Find lines in a file or folder.", &[pattern, within()]),
        ];
        if self.access == Access::Edit {
            let old = Parameter::required("old", "Text that occurs exactly once in the file");
            let new = Parameter::required("new", "The text to put in its place");
            let content = Parameter::required("content", "The whole file");
            tools.push(Tool::new("edit", "Replace a piece of a file.", &[file(), old, new]));
            tools.push(Tool::new("write", "Create or overwrite a file.", &[file(), content]));
        }
        tools
    }

    pub(crate) fn call(&self, name: &str, arguments: &Arguments) -> Answer {
        let get = |name| argument(arguments, name);
        let within = get("path").unwrap_or_else(|_| ".".to_owned());
        match name {
            "list" => self.list(&within),
            "read" => {
                let line = get("line").map_or(Ok(1), |line| line.parse());
                self.read(&get("path")?, line.map_err(|_| "`line` must be a whole number")?)
            }
            "search" => self.search(&get("pattern")?, &within),
            "edit" => self.edit(&get("path")?, &get("old")?, &get("new")?),
            "write" => self.write(&get("path")?, &get("content")?),
            _ => Err(format!("there is no tool `{name}`")),
        }
    }

    /// The real place of `path`, which need not exist yet, if it is in the copy and not in `.git`.
    pub(crate) fn resolve(&self, path: &str) -> Result<PathBuf, String> {
        let mut real = PathBuf::new();
        for part in self.folder.join(path).components() {
            if part == Component::ParentDir {
                real.pop();
                continue;
            }
            real.push(part);
            if real.symlink_metadata().is_ok() {
                real = real.canonicalize().map_err(cannot("follow", path))?;
            }
        }
        match real.strip_prefix(&self.copy) {
            Ok(inside) if !inside.iter().any(|part| part.eq_ignore_ascii_case(".git")) => Ok(real),
            _ => Err(format!("{path} is outside the project's files")),
        }
    }

    /// What is under `path`, each with the name to call it by. Links are not followed.
    fn walk(&self, path: &str, depth: usize) -> Result<Vec<(PathBuf, walkdir::DirEntry)>, String> {
        let start = self.resolve(path)?;
        let entries = WalkDir::new(&start).max_depth(depth).sort_by_file_name().into_iter();
        entries
            .filter_entry(|entry| entry.file_name() != ".git")
            .map(|entry| {
                let entry = entry.map_err(|error| format!("cannot list {path}: {error}"))?;
                let name = entry.path().strip_prefix(&self.folder).unwrap_or(entry.path());
                Ok((name.to_owned(), entry))
            })
            .collect()
    }

    fn list(&self, path: &str) -> Answer {
        let entries = self.walk(path, 2)?;
        let lines =
            entries.iter().filter(|(name, _)| name != Path::new("")).map(|(name, entry)| {
                format!("{}{}", name.display(), if entry.file_type().is_dir() { "/" } else { "" })
            });
        Ok(bounded(lines, |_| "list a folder further in for the rest".to_owned()))
    }

    fn read(&self, path: &str, line: usize) -> Answer {
        let content = text::decode(&load(&self.resolve(path)?).map_err(cannot("read", path))?);
        let skipped = line.saturating_sub(1);
        let lines = content.lines().skip(skipped).map(|l| text::head(l, LONGEST_ANSWER / 4));
        Ok(bounded(lines, |shown| format!("read from line {} for the rest", skipped + shown + 1)))
    }

    fn search(&self, pattern: &str, path: &str) -> Answer {
        let pattern = Regex::new(pattern).map_err(|error| error.to_string())?;
        let matches_in = |(name, entry): (PathBuf, walkdir::DirEntry)| match load(entry.path()) {
            Ok(bytes) => (1..)
                .zip(text::decode(&bytes).lines())
                .filter(|(_, line)| pattern.is_match(line))
                .map(|(n, line)| {
                    format!("{}:{n}:{}", name.display(), text::head(line, LONGEST_MATCH))
                })
                .take(LONGEST_ANSWER)
                .collect(),
            Err(error) if error.kind() == io::ErrorKind::InvalidData => Vec::new(),
            Err(error) => vec![format!("{}: not searched: {error}", name.display())],
        };
        let files = self.walk(path, usize::MAX)?.into_iter().filter(|f| f.1.file_type().is_file());
        Ok(bounded(files.flat_map(matches_in), |_| "narrow the search for the rest".to_owned()))
    }

    /// The file's text exactly as it is saved.
    pub(crate) fn content(&self, path: &str) -> Answer {
        let bytes = load(&self.resolve(path)?).map_err(cannot("read", path))?;
        String::from_utf8(bytes).map_err(|_| format!("{path} is not UTF-8 text"))
    }

    pub(crate) fn edit(&self, path: &str, old: &str, new: &str) -> Answer {
        let content = self.content(path)?;
        // `read` shows no carriage returns, so a model cannot quote them.
        let as_saved = |text: &str| match content.contains("\r\n") {
            true => text.replace("\r\n", "\n").replace('\n', "\r\n"),
            false => text.to_owned(),
        };
        let old = as_saved(old);
        match content.matches(&old).count() {
            1 => self.write(path, &content.replacen(&old, &as_saved(new), 1)),
            0 => Err(format!("the old text is not in {path}; quote the file exactly")),
            times => Err(format!("the old text is in {path} {times} times; quote more of it")),
        }
    }

    pub(crate) fn write(&self, path: &str, content: &str) -> Answer {
        if self.access == Access::ReadOnly {
            return Err("this role may not change files".to_owned());
        }
        let file = self.resolve(path)?;
        if file.exists() && !file.is_file() {
            return Err(format!("{path} is not a plain file"));
        }
        file.parent().map_or(Ok(()), fs::create_dir_all).map_err(cannot("write", path))?;
        fs::write(&file, content).map_err(cannot("write", path))?;
        Ok(format!("saved {path}"))
    }
}

fn cannot<'a>(verb: &'a str, path: &'a str) -> impl Fn(io::Error) -> String + 'a {
    move |error| format!("cannot {verb} {path}: {error}")
}

fn load(file: &Path) -> io::Result<Vec<u8>> {
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a plain file"));
    }
    if metadata.len() > LARGEST_FILE {
        return Err(io::Error::other(format!("it is over {} MiB", LARGEST_FILE >> 20)));
    }
    let bytes = fs::read(file)?;
    match bytes.contains(&0) {
        true => Err(io::Error::new(io::ErrorKind::InvalidData, "it is not text")),
        false => Ok(bytes),
    }
}

/// Joins as many lines as fit. `rest` is told how many did, and says how to get the others.
fn bounded(lines: impl Iterator<Item = String>, rest: impl Fn(usize) -> String) -> String {
    let mut answer = String::new();
    for (shown, line) in lines.enumerate() {
        if answer.len() + line.len() > LONGEST_ANSWER {
            return format!("{answer}[cut short: {}]", rest(shown));
        }
        answer += &line;
        answer.push('\n');
    }
    if answer.is_empty() { "[nothing]".to_owned() } else { answer }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use serde_json::{Value, json};
    use tempfile::TempDir;

    use super::*;

    fn project(access: Access) -> (TempDir, FileTools) {
        let root = TempDir::new().unwrap();
        let copy = root.path().join("copy");
        fs::create_dir_all(copy.join("app/src")).unwrap();
        fs::create_dir(copy.join(".git")).unwrap();
        fs::write(copy.join(".git/config"), "secret").unwrap();
        fs::write(root.path().join("outside"), "secret").unwrap();
        fs::write(copy.join("top.txt"), "above\n").unwrap();
        fs::write(copy.join("app/src/a.c"), "one\r\ntwo\r\ntwo and a half\r\n").unwrap();
        symlink(root.path(), copy.join("app/out")).unwrap();
        symlink(root.path().join("absent"), copy.join("app/dangling")).unwrap();
        let files = FileTools::new(&copy, &copy.join("app"), access).unwrap();
        (root, files)
    }

    fn ask(files: &FileTools, name: &str, arguments: Value) -> Answer {
        files.call(name, arguments.as_object().unwrap())
    }

    #[test]
    fn the_whole_copy_can_be_listed_read_and_searched() {
        let (_root, files) = project(Access::ReadOnly);
        assert_eq!(ask(&files, "list", json!({})).unwrap(), "dangling\nout\nsrc/\nsrc/a.c\n");
        assert_eq!(ask(&files, "read", json!({"path": "../top.txt"})).unwrap(), "above\n");
        let end = ask(&files, "read", json!({"path": "src/a.c", "line": 3}));
        assert_eq!(end.unwrap(), "two and a half\n");
        assert_eq!(ask(&files, "search", json!({"pattern": "^two$"})).unwrap(), "src/a.c:2:two\n");
        assert!(files.write("new", "").is_err());
    }

    #[test]
    fn no_path_leads_out_of_the_copy() {
        let (root, files) = project(Access::Edit);
        let absolute = root.path().join("outside");
        let paths = ["../../outside", "out/outside", "no/../out/outside", "../.git/config"];
        for path in paths.into_iter().chain(["dangling", absolute.to_str().unwrap()]) {
            for tool in ["list", "read", "search", "write"] {
                let arguments = json!({"path": path, "pattern": ".", "content": "x"});
                assert!(ask(&files, tool, arguments).is_err(), "{tool} {path}");
            }
        }
        let found = ask(&files, "search", json!({"pattern": "secret", "path": ".."}));
        assert_eq!(found.unwrap(), "[nothing]");
        assert!(!root.path().join("absent").exists());
    }

    #[test]
    fn an_edit_needs_one_match_and_keeps_line_endings() {
        let (_root, files) = project(Access::Edit);
        assert!(files.edit("src/a.c", "two", "2").unwrap_err().contains("2 times"));
        assert!(files.edit("src/a.c", "three", "3").unwrap_err().contains("not in"));
        files.edit("src/a.c", "one\ntwo\n", "1\n2\n").unwrap();
        assert_eq!(files.content("src/a.c").unwrap(), "1\r\n2\r\ntwo and a half\r\n");
    }

    #[test]
    fn a_long_file_comes_in_pieces_that_join_up() {
        let (_root, files) = project(Access::Edit);
        let content: String = (1..=5000).map(|n| format!("line {n:04}\n")).collect();
        files.write("new/long.txt", &content).unwrap();
        let first = files.read("new/long.txt", 1).unwrap();
        let first = first.strip_suffix("[cut short: read from line 3001 for the rest]").unwrap();
        assert_eq!(first.to_owned() + &files.read("new/long.txt", 3001).unwrap(), content);
    }
}
