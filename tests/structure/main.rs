//! The shape of `src` that docs/architecture.md describes.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;
use walkdir::WalkDir;

/// Each may import only those before it.
const LAYERS: &str = "error text files process repo journal judge metric plan scope secrets tuner \
    agent runner workspace detect slot lane gate engine report import driver cli";

/// The sources of one layer, without their comments.
fn sources(layer: &str) -> Vec<(PathBuf, String)> {
    let folder = Path::new("src").join(layer);
    let top = if folder.is_dir() { folder } else { folder.with_extension("rs") };
    let paths = WalkDir::new(top).into_iter().map(|entry| entry.unwrap().into_path());
    let comment = Regex::new(r"(?m)^\s*//.*").unwrap();
    let code = |path: PathBuf| {
        let code = comment.replace_all(&fs::read_to_string(&path).unwrap(), "").into_owned();
        (path, code)
    };
    paths.filter(|path| path.extension().is_some_and(|ending| ending == "rs")).map(code).collect()
}

/// The first part of each path from `crate`, also of those in one pair of braces.
fn imports(code: &str) -> Vec<String> {
    let path = Regex::new(r"\bcrate::(?:(\w+)|\{([^;]*)\};)").unwrap();
    let inner = Regex::new(r"::(\{[^{}]*\}|\w+)").unwrap();
    let tops = path.captures_iter(code).map(|path| inner.replace_all(path.extract::<1>().1[0], ""));
    let tops = tops.collect::<Vec<_>>().join(",");
    tops.split(',').map(|top| top.trim().to_owned()).filter(|top| !top.is_empty()).collect()
}

#[test]
fn imports_are_found_in_each_form() {
    let code = "use crate::a::{B, C}; use crate::{d, e::{F, G}, h::I}; crate::j::k()";
    assert_eq!(imports(code), ["a", "d", "e", "h", "j"]);
}

#[test]
fn every_module_is_a_layer() {
    let modules = Regex::new(r"mod (\w+);").unwrap();
    let lib = fs::read_to_string("src/lib.rs").unwrap();
    let mut layers: Vec<&str> = LAYERS.split_whitespace().collect();
    layers.sort();
    assert_eq!(Vec::from_iter(modules.captures_iter(&lib).map(|it| it[1].to_owned())), layers);
}

#[test]
fn imports_point_one_way() {
    let layers: Vec<&str> = LAYERS.split_whitespace().collect();
    for (place, layer) in layers.iter().enumerate() {
        for (path, code) in sources(layer) {
            for import in imports(&code) {
                assert!(layers[..=place].contains(&&*import), "{path:?} imports `{import}`");
            }
        }
    }
}

#[test]
fn what_decides_has_no_io_clock_or_lock() {
    let impure = r"\bstd::(\{[^;]*)?(fs|process|thread)\b|\btokio|crate::(files|process)\b|\b(Instant|SystemTime|Timestamp::now|Mutex|RwLock)\b";
    let impure = Regex::new(impure).unwrap();
    for (path, code) in ["engine", "gate", "judge"].into_iter().flat_map(sources) {
        assert_eq!(impure.find(&code).map(|found| found.as_str()), None, "in {path:?}");
    }
}
