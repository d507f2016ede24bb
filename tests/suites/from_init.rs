//! `init`, then `run` with no edit to the plan, on a small project for each real tool. The work is
//! a sleep, so that a busy machine does not hide the gain.

use std::env;

use crate::support::Project;

/// A project in which the programs of `.ci/suites` come first.
fn project(files: &[(&str, &str)]) -> Project {
    let mut project = Project::empty();
    let (tools, path) = (env::var("SUITE_TOOLS").unwrap(), env::var("PATH").unwrap());
    project.env.push(("PATH".into(), format!("{tools}/python/bin:{path}")));
    let rustup = env::var("RUSTUP_HOME").map(|home| ("RUSTUP_HOME".into(), home));
    project.env.extend(rustup);
    for (name, text) in files {
        project.write(name, text);
    }
    project.commit();
    project
}

/// `source` sleeps for 20 units and gives 42. The first change is quick and wrong; the second, right.
fn climbs(project: &Project, source: &str, file: &str, case: &str) {
    let answer = "[ $UPSLOPE_CYCLE = 2 ] || wrong='s/42/41/'";
    let edit = format!("{answer}\nsed -e s/20/1/ -e \"$wrong\" {source} > new && mv new {source}");
    let agent = format!("cmd:{}", project.script("agent.sh", &edit));
    let before = project.users_work();
    let said = project.upslope(&["init", "--agent", &agent, "--agents", "1", "--cycles", "2"]);
    said.exits(0).says(&format!("  {case}  ")).says("tests pass").says(&format!("file: {file}\n"));
    project.run();
    assert_eq!(project.column("status"), ["rejected", "keep"], "{:?}", project.rows());
    assert!(project.column("reason")[0].starts_with("guard failed"));
    std::fs::remove_file(project.folder.join("plan.md")).unwrap();
    assert_eq!(project.users_work(), before);
}

#[test]
#[ignore = "needs .ci/suites"]
fn a_crate_with_its_tests_and_benchmarks_inline() {
    let source = "#![cfg_attr(test, feature(test))]\npub mod work;\n#[cfg(test)]\nmod tests {\n\
                  extern crate test;\n#[test]\nfn right() { assert_eq!(crate::work::work(), 42) }\n\
                  #[bench]\nfn speed(b: &mut test::Bencher) { b.iter(crate::work::work) }\n}\n";
    let work = "pub fn work() -> u8 { std::thread::sleep(std::time::Duration::from_micros(20 * 100)); 42 }";
    let manifest = "[package]\nname = \"p\"\nedition = \"2021\"\n";
    let files = [("Cargo.toml", manifest), ("src/lib.rs", source), ("src/work.rs", work)];
    climbs(&project(&files), "src/work.rs", "src/**/*.rs", "tests::speed");
}

#[test]
#[ignore = "needs .ci/suites"]
fn a_go_module() {
    let work = "package p\nimport \"time\"\nfunc Work() int { time.Sleep(20 * time.Millisecond); return 42 }\n";
    let test = "package p\nimport \"testing\"\nfunc TestRight(t *testing.T) { if Work() != 42 { t.Fail() } }\n\
                func BenchmarkWork(b *testing.B) { for i := 0; i < b.N; i++ { Work() } }\n";
    let files = [("go.mod", "module p\ngo 1.19\n"), ("work.go", work), ("work_test.go", test)];
    climbs(&project(&files), "work.go", "work.go", "BenchmarkWork");
}

#[test]
#[ignore = "needs .ci/suites"]
fn a_cmake_project_whose_benchmarks_are_off_by_default() {
    let lists = "cmake_minimum_required(VERSION 3.20)\nproject(p CXX)\n\
        option(P_BUILD_BENCHMARKS \"\" OFF)\nadd_library(p src/work.cc)\n\
        target_include_directories(p PUBLIC include)\nadd_library(unused src/unused.cc)\n\
        enable_testing()\nadd_executable(right check.cc)\ntarget_link_libraries(right p)\n\
        add_test(NAME right COMMAND right)\nif(P_BUILD_BENCHMARKS)\nadd_subdirectory(perf)\nendif()\n";
    let perf = "find_package(benchmark REQUIRED)\nadd_executable(speed speed.cc)\n\
                target_link_libraries(speed p benchmark::benchmark)\n";
    let speed = "#include <benchmark/benchmark.h>\n#include <p/work.h>\n\
        void BM_work(benchmark::State& state) { for (auto _ : state) work(); }\n\
        BENCHMARK(BM_work)->Iterations(5);\nBENCHMARK_MAIN();\n";
    let files = [
        ("CMakeLists.txt", lists),
        ("include/p/work.h", "int work();\n"),
        ("src/work.cc", "#include <unistd.h>\nint work() { usleep(20 * 1000); return 42; }\n"),
        ("src/unused.cc", ""),
        ("check.cc", "#include <p/work.h>\nint main() { return work() != 42; }\n"),
        ("perf/CMakeLists.txt", perf),
        ("perf/speed.cc", speed),
    ];
    let file = "{include/p/**/*.h,src/**/*.cc}";
    climbs(&project(&files), "src/work.cc", file, "BM_work/iterations:5");
}

const WORK: &str = "import time\ndef work():\n    time.sleep(20 / 1000)\n    return 42\n";
const RIGHT: &str = "from p import work\ndef test_right():\n    assert work() == 42\n";

#[test]
#[ignore = "needs .ci/suites"]
fn a_python_package_that_is_installed_too_and_has_a_broken_test() {
    let speed = "from p import work\ndef test_work(benchmark):\n    benchmark(work)\n";
    let mut project = project(&[
        ("src/p/__init__.py", WORK),
        ("tests/test_right.py", RIGHT),
        ("tests/test_speed.py", speed),
        ("tests/test_optional.py", "import not_installed\ndef test_it(): pass\n"),
    ]);
    let installed = project.out.join("site-packages");
    std::fs::create_dir(&installed).unwrap();
    std::fs::write(installed.join("p.py"), WORK).unwrap();
    project.env.push(("PYTHONPATH".into(), installed.display().to_string()));
    climbs(&project, "src/p/__init__.py", "src/p/**/*.py", "test_work");
}

#[test]
#[ignore = "needs .ci/suites"]
fn a_pyperf_script() {
    let speed = "import pyperf, p\npyperf.Runner().bench_func('work', p.work)\n";
    let files = [("p.py", WORK), ("test_right.py", RIGHT), ("benchmarks/speed.py", speed)];
    climbs(&project(&files), "p.py", "p.py", "work");
}

#[test]
#[ignore = "needs .ci/suites"]
fn a_vitest_package() {
    let work = "export const work = () => new Promise((done) => setTimeout(() => done(42), 20));\n";
    let head = "import { bench, expect, test } from 'vitest';\nimport { work } from './work.js';\n";
    let project = project(&[
        ("package.json", r#"{"type": "module", "devDependencies": {"vitest": "3"}}"#),
        (".gitignore", "node_modules\n"),
        ("src/work.js", work),
        (
            "src/work.test.js",
            &format!("{head}test('right', async () => expect(await work()).toBe(42));"),
        ),
        (
            "src/work.bench.js",
            &format!("{head}bench('work', work, {{ time: 50, warmupTime: 1 }});"),
        ),
    ]);
    let modules = format!("{}/node_modules", env::var("SUITE_TOOLS").unwrap());
    project.outcome("cp", &["-R", &modules, "."]).exits(0);
    climbs(&project, "src/work.js", "src/work.js", "work");
}
