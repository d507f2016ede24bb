//! The real tools on `projects`, read by the real binary. `.ci/suites` installs them.

use std::path::Path;

use crate::support::Project;

/// That a baseline of `eval` in a copy of `projects/FOLDER` has this many cases of `tool`.
fn measures(folder: &str, file: &str, eval: &str, cases: usize, tool: &str) {
    let (mut project, from) = (Project::empty(), Path::new("tests/suites/projects").join(folder));
    for entry in walkdir::WalkDir::new(&from).into_iter().map(Result::unwrap) {
        if entry.file_type().is_file() {
            let path = entry.path().strip_prefix(&from).unwrap().to_str().unwrap();
            project.write(path, &std::fs::read_to_string(entry.path()).unwrap());
        }
    }
    let tools = std::env::var("SUITE_TOOLS").expect("`.ci/suites` sets it");
    project.env.push(("TOOLS".into(), tools));
    let plan = format!(
        "file: {file}\neval: {eval}\nmetric: time\ndirection: lower\ncycles: 0\nprobe: false"
    );
    project.commit().plan(&plan).agent("true");
    project.run().says(&format!("the geometric mean of {cases} cases ({tool})"));
}

#[test]
#[ignore = "needs Go"]
fn go() {
    let eval =
        "\"$TOOLS/fill.test\" -test.bench . -test.benchmem -test.benchtime 20x -test.count 2";
    measures("go", "fill/fill.go", eval, 4, "go test");
}

#[test]
#[ignore = "needs criterion and divan"]
fn criterion_and_divan() {
    let eval = "\"$TOOLS/with_criterion\" --bench --warm-up-time 0.001 --measurement-time 0.005 \
        --sample-size 10 --nresamples 1001 && \"$TOOLS/with_divan\" --bench --sample-count 2";
    measures("rust", "src/lib.rs", eval, 11, "criterion, divan");
}

#[test]
#[ignore = "needs pytest-benchmark"]
fn pytest_benchmark() {
    let eval = "\"$TOOLS/python/bin/pytest\" --benchmark-max-time=0.001";
    measures("python", "shapes.py", eval, 5, "pytest-benchmark");
}

#[test]
#[ignore = "needs pyperf"]
fn pyperf() {
    let eval = "\"$TOOLS/python/bin/python\" with_pyperf.py -p 1 -n 2 -l 2 -w 0";
    measures("python", "shapes.py", eval, 2, "pyperf");
}

#[test]
#[ignore = "needs Google Benchmark"]
fn google_benchmark() {
    let eval = "\"$TOOLS/google\" --benchmark_min_time=0.001 --benchmark_repetitions=2";
    measures("cpp", "work.h", eval, 3, "Google Benchmark");
}

#[test]
#[ignore = "needs hyperfine"]
fn hyperfine() {
    let eval = "hyperfine -N --runs 2 -L file work.h,bench.cc 'cat {file}'";
    measures("cpp", "work.h", eval, 2, "hyperfine");
}

#[test]
#[ignore = "needs vitest"]
fn vitest() {
    let eval = "\"$TOOLS/node_modules/.bin/vitest\" bench --run";
    measures("js", "shapes.js", eval, 4, "vitest");
}
