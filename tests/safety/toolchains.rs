//! Real virtualenvs, uv and cargo.

use std::env;

use crate::support::Project;

const SITE: &str = "$(.venv/bin/python -c 'import site; print(site.getsitepackages()[0])')";

fn python_project(model: &str, lines: &str) -> Project {
    let project = Project::new();
    project.write(model, "X = 10\n").write(".gitignore", ".venv\n__pycache__\n*.egg-info\n");
    project.write("eval.py", "import model\nprint(f'score={model.X}')\n").commit();
    project.plan(&format!("file: {model}\ncycles: 2\n{lines}"));
    project.agent(&format!(
        "sed \"s/X = ../X = 1$UPSLOPE_CYCLE/\" {model} > $OUT/new; cp $OUT/new {model}"
    ));
    project
}

#[test]
fn a_virtualenv_works_and_its_own_commands_stay_in_the_copy() {
    let project = python_project("model.py", "eval: .venv/bin/python eval.py");
    project.sh("python3 -m venv --without-pip .venv");
    project.climbs(&["keep", "keep"]);

    // As pip writes a command's first lines when the path has a space.
    let launcher = format!(
        "#!/bin/sh\n'''exec' \"{}/.venv/bin/python\" \"$0\" \"$@\"\n' '''\n\
         import sys\nopen(sys.prefix + '/installed', 'w')\n",
        project.root.display()
    );
    project.write(".venv/bin/install", &launcher).plan(
        "file: model.py\ncycles: 2\nsandbox: false\nname: again\nsetup: .venv/bin/install\n\
         eval: . .venv/bin/activate && test -e \"$VIRTUAL_ENV/installed\" && python eval.py",
    );
    project.climbs(&["keep", "keep"]);
}

#[test]
fn an_editable_install_stops_the_start_with_a_fix_that_works() {
    let project = python_project("src/model.py", "eval: .venv/bin/python eval.py");
    project.sh(&format!(
        "python3 -m venv --without-pip .venv; echo \"$PWD/src\" > \"{SITE}/own.pth\""
    ));
    project.upslope(&["run"]).exits(1).says("editable install").says("PYTHONPATH=src");
    project.plan("file: src/model.py\ncycles: 2\neval: PYTHONPATH=src .venv/bin/python eval.py");
    project.climbs(&["keep", "keep"]);
}

#[test]
#[ignore = "needs uv"]
fn a_uv_project_whose_target_is_its_eval() {
    let project = python_project("train.py", "eval: uv run --offline train.py");
    let about = "[project]\nname = 'model'\nversion = '1'\nrequires-python = '>=3.8'\n";
    project.write("train.py", "X = 10\nprint(f'score: {X}')\n").write("pyproject.toml", about);
    project.sh("uv sync -q --offline");
    project.climbs(&["keep", "keep"]).says("train.py scores itself");
}

#[test]
#[ignore = "needs uv"]
fn uv_points_the_copys_editable_install_at_the_copy() {
    let project =
        python_project("src/model/__init__.py", "sandbox: false\neval: uv run --offline eval.py");
    project.write(
        "pyproject.toml",
        "[project]\nname = 'model'\nversion = '1'\nrequires-python = '>=3.8'\n\
         [build-system]\nrequires = ['uv_build']\nbuild-backend = 'uv_build'\n",
    );
    project.sh("uv sync -q --offline");
    project.climbs(&["keep", "keep"]);
}

#[test]
fn a_cargo_bench_is_built_in_the_copy() {
    let mut project = Project::new();
    let rustup = env::home_dir().unwrap().join(".rustup").display().to_string();
    project.env.push(("RUSTUP_HOME".into(), env::var("RUSTUP_HOME").unwrap_or(rustup)));
    project.env.extend(env::vars().filter(|(name, _)| name == "RUSTUP_TOOLCHAIN"));
    project
        .write(
            "Cargo.toml",
            "[package]\nname = 'own'\nedition = '2021'\n[[bench]]\nname = 'b'\nharness = false\n",
        )
        .write("src/lib.rs", "pub const X: u32 = 10;\n")
        .write("benches/b.rs", "fn main() { println!(\"score={}\", own::X) }\n")
        .write(".gitignore", "/target\n")
        .commit();
    project.sh("cargo bench -q --offline --bench b");
    project.plan("file: src\ncycles: 2\neval: cargo bench -q --offline --bench b");
    project.agent("echo \"pub const X: u32 = $((13 - UPSLOPE_CYCLE));\" > src/lib.rs");
    project.climbs(&["keep", "discard"]);
    assert_eq!(project.column("metric"), ["12", "11"]);
}
