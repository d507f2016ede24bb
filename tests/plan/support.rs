use std::path::Path;

use clap::Parser;
use tempfile::TempDir;
use upslope::error::{Kind, Result};
use upslope::metric::{MetricReader, Printed};
use upslope::plan::{self, Flags, Plan};

/// Five lines, so that the first line added after them is line 6.
pub const BLOCK: &str =
    "## Optimization Target\nfile: kernel.c\neval: ./bench\nmetric: gflops\ndirection: higher\n";

pub struct Folder(TempDir);

impl Folder {
    pub fn empty() -> Self {
        Folder(TempDir::new().unwrap())
    }

    pub fn new() -> Self {
        let folder = Folder::empty();
        for name in ["kernel.c", "src/util.c", "src/__init__.py", "my file.c", "TASKS.md"] {
            folder.write(name, "");
        }
        folder
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path().join(name)).unwrap()
    }

    pub fn open(&self, name: &str, arguments: &[&str]) -> Result<Plan> {
        plan::load(self.path(), Some(Path::new(name)), &flags(arguments))
    }

    pub fn load(&self, markdown: impl AsRef<[u8]>) -> Result<Plan> {
        self.write("plan.md", markdown);
        self.open("plan.md", &[])
    }
}

pub fn flags(arguments: &[&str]) -> Flags {
    #[derive(Parser)]
    struct Command {
        #[command(flatten)]
        flags: Flags,
    }
    Command::try_parse_from(["upslope"].iter().chain(arguments)).unwrap().flags
}

#[track_caller]
pub fn load(markdown: &str) -> Plan {
    match Folder::new().load(markdown) {
        Ok(plan) => plan,
        Err(error) => panic!("{error}\nin:\n{markdown}"),
    }
}

/// The plan made of `BLOCK` and more lines.
#[track_caller]
pub fn with(lines: &str) -> Plan {
    load(&format!("{BLOCK}{lines}\n"))
}

/// Asserts a usage error with a fix, whose text has every one of `parts`.
#[track_caller]
pub fn assert_refused<T: std::fmt::Debug>(result: Result<T>, parts: &[&str]) {
    let error = result.expect_err(&format!("expected {parts:?}"));
    assert_eq!(error.kind, Kind::Usage);
    let message = format!("{}\n{}", error.cause, error.fix.expect("a fix"));
    for part in parts {
        assert!(message.contains(part), "no {part:?} in:\n{message}");
    }
}

pub fn printed(metric: &str, output: &str) -> Printed {
    let mut reader = MetricReader::new(metric, None, &[]).unwrap();
    reader.feed(output.as_bytes());
    reader.finish()
}
