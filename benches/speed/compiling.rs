//! The same ten cycles on the criterion example, with its `compile` line and without.

use std::time::Instant;
use std::{env, fs};

use crate::support::Project;
use crate::{Figure, quick};

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/wordstats");

/// Cycles 2, 5 and 8 are gains, and the others add a function that nothing calls.
const AGENT: &str = r#"cat > /dev/null
edit() { sed "$1" src/lib.rs > "$OUT/edited"; cp "$OUT/edited" src/lib.rs; }
case $UPSLOPE_CYCLE in
2) edit 's/word = format!.*/word.extend(c.to_lowercase());/';;
5) edit 's/let differs = .*/let differs = a[i - 1] != b[j - 1];/
s/let (rows, columns) = .*/let (a, b) = (Vec::from_iter(a.chars()), Vec::from_iter(b.chars())); let (rows, columns) = (a.len(), b.len());/';;
8) edit 's/let mut counts: .*/let mut counts = std::collections::HashMap::new();/
/match counts.iter_mut/,/^        }/c\
*counts.entry(word).or_insert(0usize) += 1;
s/counts.sort_by/let mut counts = Vec::from_iter(counts); &/';;
*) echo "pub fn unused_$UPSLOPE_CYCLE() {}" >> src/lib.rs;;
esac
echo "change $UPSLOPE_CYCLE""#;

fn example() -> Project {
    let mut project = Project::empty();
    let home = env::home_dir().expect("cargo has a home");
    project.env.extend(
        [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")]
            .map(|(name, own)| (name.to_owned(), home.join(own).display().to_string())),
    );
    let is_cargos = |name: &str| ["CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN"].contains(&name);
    project.env.extend(env::vars().filter(|(name, _)| is_cargos(name)));
    for file in project.git(&["-C", EXAMPLE, "-c", "safe.directory=*", "ls-files"]).lines() {
        project.write(file, &fs::read_to_string(format!("{EXAMPLE}/{file}")).expect("it is text"));
    }
    if quick::is_on() {
        // In place of criterion, which takes a minute to build.
        let manifest = project.read("Cargo.toml");
        let manifest = manifest.lines().filter(|line| !line.starts_with("criterion"));
        let bench = "fn main() { println!(\"time={}\", wordstats::words(\"a b\").len()) }";
        project.write("Cargo.toml", &Vec::from_iter(manifest).join("\n"));
        project.write("benches/text.rs", bench);
    }
    project
        .outcome("cargo", quick::or(&["fetch"][..], &["generate-lockfile", "--offline"]))
        .exits(0);
    project.commit();
    project
}

/// From the command to the end of the closing comparison, with the keeps and the eval's runs.
fn climb(more: &[&str]) -> (f64, String) {
    let project = example();
    let agent = format!("cmd:{}", project.script("agent.sh", AGENT));
    let shorter = quick::or(&[][..], &["--cycles", "1", "--guard", "none", "--probe", "false"]);
    let began = Instant::now();
    let said = project.upslope(&[&["run", "--agent", &agent], shorter, more].concat()).exits(0);
    let seconds = began.elapsed().as_secs_f64();
    eprintln!("{}", said.text);
    let summary = project.upslope(&["summary", "--json"]).exits(0).stdout;
    let summary: serde_json::Value = serde_json::from_str(&summary).expect("it is JSON");
    let count = |key: &str| summary[key].as_f64().expect("it is a number");
    (seconds, format!("{seconds:.0} s, {} runs, {} keeps", count("runs"), count("kept") - 1.0))
}

pub fn figures() -> Vec<Figure> {
    let ((with, short), (without, long)) = (climb(&[]), climb(&["--compile", "none"]));
    vec![Figure {
        what: "Ten cycles on a criterion crate, with `compile` against without".into(),
        target: "at least 3× as fast".into(),
        measured: format!("{:.1}× ({short}; against {long})", without / with),
        is_met: without >= 3.0 * with,
    }]
}
