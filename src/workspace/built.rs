//! Tells what a compiler or a package manager made from what the eval left beside it. Only the
//! former may stay between runs, since its tool knows when it is out of date.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File, Metadata};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::inventory::is_environment;

const SOURCES: &[&str] = &["c", "cc", "cpp", "cxx", "cu", "hip", "m", "mm", "s", "S", "asm"];
const HEADERS: &[&str] = &["h", "hh", "hpp", "hxx", "cuh", "inc", "inl"];
const OBJECTS: &[&str] = &["o", "obj", "gch", "pch"];
/// No compiler of objects reads these.
const INTERPRETED: &[&str] = &["py", "js", "ts", "rb", "lua", "md"];
/// ELF, an archive, Mach-O, a Java class, WebAssembly and LLVM bitcode.
const COMPILED: [&[u8; 4]; 6] =
    [b"\x7fELF", b"!<ar", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"\0asm", b"BC\xc0\xde"];
const CACHE_TAG: &[u8; 43] = b"Signature: 8a477f597d28d172789f06886806bc55";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Tool {
    Packages,
    Cargo,
    /// CMake, Meson or Ninja.
    Generator,
    /// Any other that tags its folder as a cache.
    Tagged,
}

/// A path that a run made, changed or removed.
pub(super) struct Written {
    pub path: PathBuf,
    pub found: Option<Metadata>,
}

/// What stays only until a change that its maker might miss.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Perishable {
    /// What was compiled outside any build folder. A hand-written Makefile may miss a dependency.
    loose: HashSet<PathBuf>,
    /// Files in a tagged folder where nothing was compiled. Nothing shows that their maker knows
    /// when they are out of date, so they go with the version that wrote them.
    of_version: HashSet<PathBuf>,
}

impl Perishable {
    /// What may be out of date once the files in `differing` have changed.
    pub(super) fn outdated_by(&mut self, differing: &[PathBuf]) -> Vec<PathBuf> {
        let read: Vec<_> = differing.iter().filter(|path| !ends_in(path, INTERPRETED)).collect();
        let is_sound = |file: &PathBuf| {
            let lists_headers = self.loose.contains(&file.with_extension("d"));
            let is_harmless = |changed: &&PathBuf| match ends_in(changed, SOURCES) {
                true => changed.file_prefix() != file.file_prefix(),
                false => lists_headers && ends_in(changed, HEADERS),
            };
            let is_object = ends_in(file, OBJECTS) || ends_in(file, &["d"]);
            read.is_empty() || (is_object && read.iter().all(is_harmless))
        };
        let outdated: Vec<_> = self.loose.iter().filter(|file| !is_sound(file)).cloned().collect();
        for file in &outdated {
            self.loose.remove(file);
        }
        outdated.into_iter().chain(self.of_version.drain()).collect()
    }

    pub(super) fn add_objects(&mut self, objects: Vec<PathBuf>) {
        self.loose.extend(objects);
    }

    pub(super) fn take_of_version(&mut self) -> HashSet<PathBuf> {
        std::mem::take(&mut self.of_version)
    }
}

#[derive(Default)]
pub(super) struct Built {
    pub perishable: Perishable,
    /// A build tool writes nothing when nothing has changed, so what a repeat wrote is a result.
    results: HashSet<PathBuf>,
    /// The build folders that have stayed.
    folders: HashMap<PathBuf, Tool>,
}

impl Built {
    /// Those of a run's paths that stay. `is_repeat`: the run before it was of the same version.
    pub(super) fn sort(
        &mut self,
        root: &Path,
        written: &[Written],
        is_repeat: bool,
    ) -> HashSet<PathBuf> {
        let mut tools = Tools::new(root);
        let mut groups: HashMap<_, Vec<&Written>> = HashMap::new();
        for one in written {
            groups.entry(tools.around(&one.path)).or_default().push(one);
        }
        let mut staying = HashSet::new();
        for (home, group) in groups {
            let stay = match &home {
                None => self.sort_loose(root, &group),
                Some((folder, Tool::Packages)) => sort_packages(folder, &group),
                Some((folder, tool)) => self.sort_build(root, folder, *tool, &group, is_repeat),
            };
            self.folders.extend(home.filter(|_| !stay.is_empty()));
            staying.extend(stay.into_iter().map(|one| one.path.clone()));
        }
        staying
    }

    /// Whether `path` is in an environment that a run has been seen to write.
    pub(super) fn is_package(&self, path: &Path) -> bool {
        path.ancestors().any(|above| self.folders.get(above) == Some(&Tool::Packages))
    }

    pub(super) fn folders(&self) -> impl Iterator<Item = &PathBuf> {
        self.folders.keys()
    }

    pub(super) fn has_objects(&self) -> bool {
        !self.perishable.loose.is_empty()
    }

    fn sort_loose<'a>(&mut self, root: &Path, group: &[&'a Written]) -> Vec<&'a Written> {
        // Objects left in an unpacked source tree would make the tree seem to be there still.
        let new_folders: HashSet<&Path> =
            group.iter().filter(|one| one.is_folder()).map(|one| &*one.path).collect();
        let sources = group
            .iter()
            .filter(|one| ends_in(&one.path, SOURCES) || one.path.ends_with("Makefile"));
        let trees: HashSet<&Path> = sources
            .flat_map(|one| one.path.ancestors().filter(|above| new_folders.contains(above)))
            .collect();
        let stays = |one: &&Written| {
            let is_list =
                ends_in(&one.path, &["d"]) && root.join(&one.path).with_extension("o").exists();
            (is_list || one.is_compiled(root)) && !one.path.ancestors().any(|up| trees.contains(up))
        };
        let staying: Vec<_> = group.iter().copied().filter(stays).collect();
        for one in group {
            self.perishable.loose.remove(&one.path);
        }
        self.perishable.loose.extend(staying.iter().map(|one| one.path.clone()));
        staying
    }

    fn sort_build<'a>(
        &mut self,
        root: &Path,
        folder: &Path,
        tool: Tool,
        group: &[&'a Written],
        is_repeat: bool,
    ) -> Vec<&'a Written> {
        let is_tools = |one: &&Written| {
            let inside = one.path.strip_prefix(folder).expect("it is in the folder");
            one.found.is_none()
                || is_bookkeeping(tool, inside)
                || is_in_opaque(root, &one.path)
                || one.is_compiled(root)
        };
        let (mut staying, others): (Vec<&Written>, Vec<_>) =
            group.iter().copied().partition(is_tools);
        let compiled = staying.iter().copied().filter(|one| one.is_compiled(root));
        let last_step = compiled.max_by_key(|one| one.changed_at());
        let mut has_later = false;
        for one in others {
            if is_repeat && !one.is_folder() {
                self.results.insert(one.path.clone());
            }
            let is_early = last_step.is_some_and(|last| one.made_at() < last.changed_at());
            has_later |= !is_early && !one.is_folder();
            let stays = match tool {
                Tool::Generator => is_early,
                Tool::Tagged => is_early || last_step.is_none(),
                _ => false,
            };
            if stays && !self.results.contains(&one.path) {
                self.perishable
                    .of_version
                    .extend((!is_early && !one.is_folder()).then(|| one.path.clone()));
                staying.push(one);
            }
        }
        // What came after the last link may be a step of the build, which only linking repeats.
        if let Some(last) = last_step.filter(|_| has_later && tool == Tool::Generator) {
            staying.retain(|one| one.path != last.path);
        }
        staying
    }
}

impl Written {
    fn is_folder(&self) -> bool {
        self.found.as_ref().is_some_and(Metadata::is_dir)
    }

    fn is_compiled(&self, root: &Path) -> bool {
        self.found.as_ref().is_some_and(Metadata::is_file)
            && (ends_in(&self.path, OBJECTS)
                || start_of(&root.join(&self.path)).is_some_and(|start| COMPILED.contains(&&start)))
    }

    fn changed_at(&self) -> (i64, i64) {
        self.found.as_ref().map_or((0, 0), |found| (found.ctime(), found.ctime_nsec()))
    }

    /// A folder changes with each entry, so its birth counts, and it stays if that is unknown.
    fn made_at(&self) -> (i64, i64) {
        let Some(folder) = self.found.as_ref().filter(|found| found.is_dir()) else {
            return self.changed_at();
        };
        let born =
            folder.created().ok().and_then(|at| at.duration_since(std::time::UNIX_EPOCH).ok());
        born.map_or((0, 0), |born| (born.as_secs() as i64, born.subsec_nanos().into()))
    }
}

/// A folder of a tool's own that is too large to look through after each run: one of cargo's
/// within a profile, such as `target/release/deps`.
pub(super) fn is_opaque(folder: &Path) -> bool {
    let is_cargos = [".fingerprint", "build", "deps", "examples", "incremental"];
    is_cargos.iter().any(|name| folder.ends_with(name))
        && folder.with_file_name(".cargo-lock").exists()
}

pub(super) fn is_in_opaque(root: &Path, path: &Path) -> bool {
    path.ancestors().any(|above| is_opaque(&root.join(above)))
}

pub(super) fn is_object(path: &Path) -> bool {
    ends_in(path, OBJECTS)
}

pub(super) fn is_c_family(path: &Path) -> bool {
    ends_in(path, SOURCES) || ends_in(path, HEADERS)
}

/// Finds the outermost folder around a path that a tool manages.
struct Tools<'a> {
    root: &'a Path,
    known: HashMap<PathBuf, Option<Tool>>,
}

impl<'a> Tools<'a> {
    fn new(root: &'a Path) -> Self {
        Tools { root, known: HashMap::new() }
    }

    fn around(&mut self, path: &Path) -> Option<(PathBuf, Tool)> {
        let is_beside = path.starts_with("..");
        let folders: Vec<_> = path.ancestors().filter(|up| !is_beside || *up != "").collect();
        let mut found = folders.into_iter().rev().filter_map(|folder| {
            if !self.known.contains_key(folder) {
                self.known.insert(folder.to_owned(), tool_of(&self.root.join(folder)));
            }
            Some((folder.to_owned(), self.known[folder]?))
        });
        found.next()
    }
}

pub(super) fn is_managed(folder: &Path) -> bool {
    tool_of(folder).is_some()
}

fn tool_of(folder: &Path) -> Option<Tool> {
    let has = |mark: &str| folder.join(mark).exists();
    if !folder.is_dir() {
        None
    } else if is_environment(folder) {
        Some(Tool::Packages)
    } else if [".rustc_info.json", "debug/.cargo-lock", "release/.cargo-lock"].into_iter().any(has)
    {
        Some(Tool::Cargo)
    } else if ["CMakeCache.txt", "meson-private", "build.ninja"].into_iter().any(has) {
        Some(Tool::Generator)
    } else {
        (start_of(&folder.join("CACHEDIR.TAG")) == Some(*CACHE_TAG)).then_some(Tool::Tagged)
    }
}

/// Whether a tool keeps such a path, given from the top of its folder.
fn is_bookkeeping(tool: Tool, inside: &Path) -> bool {
    let is_generators = |part: &Path| {
        let name = part.file_name().unwrap_or_default().to_string_lossy();
        let names = ["CMakeCache.txt", "CMakeFiles", "Makefile", "_deps", "compile_commands.json"];
        names.contains(&&*name)
            || [".ninja_", "meson-", ".cmake"].iter().any(|start| name.starts_with(start))
            || [&["cmake", "ninja", "p"], SOURCES, HEADERS].iter().any(|ends| ends_in(part, ends))
    };
    let name = inside.file_name().unwrap_or_default().to_string_lossy();
    ["", "CACHEDIR.TAG", ".gitignore"].contains(&&*name)
        || ends_in(inside, &["d"])
        || match tool {
            Tool::Cargo => name.starts_with(".cargo-") || name.starts_with(".rustc_"),
            Tool::Generator => inside.ancestors().any(is_generators),
            _ => false,
        }
}

/// In an environment, a run that installs nothing has nothing to write but bytecode.
fn sort_packages<'a>(folder: &Path, group: &[&'a Written]) -> Vec<&'a Written> {
    let is_record = |part: &Path| {
        ["package.json", "pyvenv.cfg", "conda-meta"].iter().any(|name| part.ends_with(name))
            || ends_in(part, &["dist-info", "egg-info"])
    };
    let inside = |one: &'a Written| one.path.strip_prefix(folder).expect("it is in the folder");
    let installed = group.iter().any(|one| inside(one).ancestors().any(is_record));
    let stays = |one: &&'a Written| {
        (installed && is_managers(inside(one), one.is_folder())) || ends_in(&one.path, &["pyc"])
    };
    group.iter().copied().filter(stays).collect()
}

/// Whether a package manager might put such a path in an environment, given from its top.
pub(super) fn is_managers(inside: &Path, is_folder: bool) -> bool {
    let top = inside.iter().next().unwrap_or_default().to_string_lossy();
    match inside.iter().count() == 1 && !is_folder {
        true => top.starts_with('.') || ["pyvenv.cfg", "CACHEDIR.TAG", "lib64"].contains(&&*top),
        false => top != ".cache",
    }
}

fn ends_in(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|one| own == *one))
}

/// None for a file that is shorter or cannot be read, which no compiler makes.
fn start_of<const N: usize>(file: &Path) -> Option<[u8; N]> {
    let mut start = [0; N];
    fs::metadata(file).ok().filter(Metadata::is_file)?;
    File::open(file).and_then(|mut file| file.read_exact(&mut start)).ok().map(|()| start)
}
