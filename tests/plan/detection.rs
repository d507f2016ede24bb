//! The plans that `init` writes for each kind of project. Outside a repository it tries nothing,
//! so only cargo is needed.

use std::os::unix::fs::PermissionsExt;

use upslope::plan::{self, Flags};

use crate::support::Folder;

const CRITERION: &str = "use criterion::Criterion;\n";
const FIXTURE: &str = "def test_speed(\n    benchmark,\n):\n    benchmark(work)\n";

/// The keys of the written plan, and what `init` said.
pub fn init(files: &[(&str, &str)], arguments: &[&str]) -> (Flags, String) {
    let folder = Folder::empty();
    for (name, text) in files {
        folder.write(name, text);
        let mode = PermissionsExt::from_mode(0o755);
        std::fs::set_permissions(folder.path().join(name), mode).unwrap();
    }
    let path = format!("{}/bin:{}", folder.path().display(), std::env::var("PATH").unwrap());
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_upslope"));
    command.current_dir(folder.path()).env("PATH", path).arg("init").args(arguments);
    let output = command.output().unwrap();
    let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.success(), "{said}");
    (plan::written(&folder.path().join("plan.md")).unwrap(), said)
}

fn manifest(name: &str, more: &str) -> String {
    format!("[package]\nname = \"{name}\"\nversion = \"0.1.0\"\n{more}\n")
}

#[test]
fn a_workspace_s_benchmarks_get_their_features_and_the_crates_that_they_use() {
    let parser = "[features]\nfast = []\n[dependencies]\nlexer = { path = \"../lexer\" }\n\
                  [[bench]]\nname = \"parse\"\nharness = false\nrequired-features = [\"fast\"]";
    let (keys, _) = init(
        &[
            ("Cargo.toml", "[workspace]\nmembers = [\"crates/*\"]\n"),
            ("crates/parser/Cargo.toml", &manifest("parser", parser)),
            ("crates/parser/src/lib.rs", "#[test] fn a() {}"),
            ("crates/parser/benches/parse.rs", CRITERION),
            ("crates/parser/benches/old.rs", "#[bench]\nfn b() {}"),
            ("crates/lexer/Cargo.toml", &manifest("lexer", "")),
            ("crates/lexer/src/lib.rs", ""),
            ("crates/site/Cargo.toml", &manifest("site", "")),
            ("crates/site/src/main.rs", ""),
        ],
        &[],
    );
    assert_eq!(keys.file, ["crates/{lexer,parser}/src/**/*.rs"]);
    let bench = "cargo bench -p parser --features parser/fast --bench parse";
    assert_eq!(keys.compile.unwrap(), format!("{bench} --no-run"));
    assert!(keys.eval.unwrap().starts_with(&format!("{bench} -- --warm-up-time")));
    let guard = "cargo test -p lexer -p parser --features parser/fast --profile bench";
    assert_eq!((keys.guard.unwrap(), keys.setup.unwrap()), (guard.into(), "cargo fetch".into()));
    assert_eq!((keys.metric.unwrap(), keys.direction.unwrap()), ("time".into(), "lower".into()));
}

#[test]
fn a_crate_of_benchmarks_is_not_what_is_climbed() {
    let own = "[workspace]\n[dev-dependencies]\nsorter = { path = \"..\" }\n\
               [[bench]]\nname = \"sort\"\npath = \"sort.rs\"\nharness = false";
    let (keys, said) = init(
        &[
            ("Cargo.toml", &manifest("sorter", "")),
            ("src/lib.rs", ""),
            ("src/tests.rs", ""),
            ("bench/Cargo.toml", &manifest("sorter-bench", own)),
            ("bench/sort.rs", "fn main() { divan::main() }"),
        ],
        &[],
    );
    assert_eq!(keys.file, ["src/{lib}.rs"]);
    let eval = "cargo bench --manifest-path bench/Cargo.toml --bench sort -- --min-time";
    assert!(keys.eval.unwrap().starts_with(eval));
    assert!(keys.guard.is_none() && said.contains("No tests were found"), "{said}");
}

#[test]
fn inline_benchmarks_get_the_feature_that_hides_them() {
    let source = "#![cfg_attr(feature = \"unstable\", feature(test))]\n#[bench]\nfn b() {}";
    let features = manifest("p", "[features]\nunstable = []\nnightly = []");
    let (keys, _) = init(&[("Cargo.toml", &features), ("src/lib.rs", source)], &[]);
    assert_eq!(keys.eval.unwrap(), "RUSTC_BOOTSTRAP=1 cargo bench --features unstable --lib");
}

#[test]
fn go_s_tests_stay_out_of_file_though_they_lie_beside_the_source() {
    let test = "func TestA(t *testing.T) {}\nfunc BenchmarkA(b *testing.B) {}\n";
    let files = [
        ("go.mod", "module example.com/m\n"),
        ("a.go", "import (\n\t\"fmt\"\n\tp \"example.com/m/internal/pool\"\n)\n"),
        ("a_test.go", test),
        ("internal/pool/pool.go", ""),
        ("cmd/main.go", "import \"example.com/m\"\n"),
        ("vendor/x/x_test.go", test),
        ("other/go.mod", "module example.com/other\n"),
        ("other/o_test.go", test),
    ];
    let (keys, _) = init(&files, &[]);
    assert_eq!(keys.file, ["{a,internal/pool/**/*}.go"]);
    assert!(keys.eval.unwrap().ends_with("-benchmem ."));

    let (keys, _) = init(&files, &["--metric", "MB/s", "--file", "a.go", "--guard", "make check"]);
    assert_eq!((keys.file, keys.guard.unwrap()), (vec!["a.go".into()], "make check".into()));
    assert_eq!(keys.direction.unwrap(), "higher");
    assert_eq!(init(&files, &["--eval", "./mine"]).0.compile, None);
}

#[test]
fn python_imports_the_copy_s_source_in_the_environment_that_the_project_has() {
    let settings = "[project]\nname = \"p\"\n[project.optional-dependencies]\ndocs = [\"sphinx\"]\n\
                    test = [\"pytest>=8\"]\n[dependency-groups]\nperf = [\"pytest_benchmark\"]\n\
                    [tool.pytest.ini_options]\naddopts = \"--cov p\"\n";
    let (passes, fails) = ("#!/bin/sh\n", "#!/bin/sh\nexit 1\n");
    let lock = "name = \"pytest\"\nname = \"pytest-benchmark\"\n";
    let own =
        "python3 -m venv .venv-bench && .venv-bench/bin/python -m pip install -q -e '.[test]'";
    for (more, python, setup) in [
        (
            &[("uv.lock", lock), ("bin/uv", passes)][..],
            "uv run --no-sync python",
            "uv sync --frozen --extra test --group perf",
        ),
        (&[(".venv/bin/python", passes)], ".venv/bin/python", ""),
        (&[(".venv/bin/python", fails), ("bin/python3", passes)], "python3", ""),
        (&[("bin/python3", fails)], ".venv-bench/bin/python", own),
    ] {
        let files = [
            ("pyproject.toml", settings),
            ("src/p/__init__.py", ""),
            ("src/p/deep/work.py", ""),
            ("tools/release.py", ""),
            ("tests/conftest.py", "from p.deep import work\n"),
            ("tests/test_speed.py", FIXTURE),
            ("tests/test_words.py", "def test_no_benchmark(benchmark_name): pass\n"),
        ];
        let (keys, _) = init(&[&files, more].concat(), &[]);
        assert_eq!(keys.file, ["src/p/**/*.py"]);
        let eval =
            format!("PYTHONPATH=src {python} -m pytest -q -o addopts= tests/test_speed.py --");
        assert!(keys.eval.as_ref().unwrap().starts_with(&eval), "{keys:?}");
        assert_eq!(keys.setup.is_none(), setup.is_empty());
        assert!(keys.setup.unwrap_or_default().starts_with(setup));
    }
}

#[test]
fn a_pyperf_script_beside_its_module_is_not_in_file() {
    let script = "import pyperf, shapes, bench_inputs\npyperf.Runner().bench_func('a', shapes.a)\n";
    let files = [
        ("timing.py", script),
        ("shapes.py", "import maths\n"),
        ("maths.py", ""),
        ("bench_inputs.py", ""),
        ("setup.py", ""),
    ];
    let (keys, _) = init(&files, &[]);
    assert_eq!(keys.file, ["{maths,shapes}.py"]);
    assert!(keys.eval.unwrap().contains(" timing.py -p 2 "));
}

#[test]
fn vitest_s_sources_are_those_that_the_benchmarks_import() {
    let manifest =
        r#"{"name": "p", "scripts": {"build": "tsc"}, "devDependencies": {"vitest": "4"}}"#;
    for (import, file, compile) in [
        ("./sort.js", "src/{sort,util/index}.ts", None),
        ("../dist/sort.js", "src/{other,sort,util/index}.ts", Some("npm run build")),
    ] {
        let files = [
            ("package.json", manifest),
            ("package-lock.json", ""),
            ("src/sort.ts", "export * from './util'"),
            ("src/util/index.ts", ""),
            ("src/other.ts", ""),
            ("src/sort.test.ts", ""),
            ("src/sort.bench.ts", &format!("import {{ sort }} from \"{import}\";")),
        ];
        let (keys, _) = init(&files, &[]);
        assert_eq!((&*keys.file[0], keys.compile.as_deref()), (file, compile));
        assert_eq!(
            (keys.setup.unwrap(), keys.guard.unwrap()),
            ("npm ci".into(), "npx vitest run".into())
        );
    }
}

#[test]
fn a_script_that_may_be_the_scorer_is_never_guessed_as_file() {
    for (name, text, is_offered) in [
        ("compare_results.py", "print('Improvement:', 1)\n", false),
        ("score.py", "", false),
        ("mine.js", "", false),
        ("solver.py", "def solve(): pass\n", true),
        ("initial.py", "# EVOLVE-BLOCK-START\n# EVOLVE-BLOCK-END\nprint(1)\n", true),
    ] {
        let (keys, said) = init(&[(name, text)], &["--eval", "node mine.js"]);
        assert_eq!(keys.file == [name], is_offered, "{said}");
    }
}
