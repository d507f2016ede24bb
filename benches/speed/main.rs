//! What upslope itself costs, with the real binary, real git and default settings. Prints the last
//! table of docs/measurements.md, and fails on a miss. Name `scaling`, `overhead`, `length` or `compile` to run
//! one part. The part `hosts` starts SSH servers, so it runs only through `.ci/ssh`.

mod compiling;
#[path = "../../tests/ssh/hosts.rs"]
mod hosts;
#[path = "../quick.rs"]
mod quick;
#[path = "../../tests/support/mod.rs"]
mod support;

use std::io::BufRead;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use hosts::Host;
use support::Project;
use upslope::journal::{Event, Record};

/// One change in eight is a gain. Like the eval, it costs little more than starting a shell.
const AGENT: &str = r#"read -r best < value.txt
if [ $((UPSLOPE_CYCLE % 8)) = 0 ]; then echo $((best + 1)); else echo $((best - UPSLOPE_CYCLE)); fi > value.txt
echo "change $UPSLOPE_CYCLE""#;
const EVAL: &str =
    "set -e\nread -r value < value.txt\n[ \"$value\" -eq \"$value\" ]\necho \"score=$value\"\n";

/// The least that a climb can be: no copy, no time box, no repeat and no log.
const SHELL_LOOP: &str = r#"best=10
for cycle in $(seq $1); do
    UPSLOPE_CYCLE=$cycle sh "$OUT/agent.sh" > /dev/null
    score=$(sh eval.sh)
    if [ ${score#score=} -gt $best ]; then
        best=${score#score=}
        git -c user.name=loop -c user.email=loop@example.com commit -qam "change $cycle"
    else
        git checkout -q -- .
    fi
done"#;

struct Figure {
    what: String,
    target: String,
    measured: String,
    is_met: bool,
}

fn project(files: usize, agent: &str, eval: &str) -> Project {
    let project = Project::empty();
    for file in 2..files {
        project
            .write(&format!("src/{}/{file}.txt", file / 50), &format!("file {file}\n").repeat(20));
    }
    project.write("value.txt", "10\n").write("eval.sh", eval).commit().script("agent.sh", agent);
    project
}

/// The time of each row in seconds, the baseline's first.
fn row_times(project: &Project) -> Vec<f64> {
    let journals = project.outcome("sh", &["-c", "cat $(find .git -name journal.jsonl)"]).exits(0);
    let records = journals.stdout.lines().map(serde_json::from_str::<Record>);
    let records = records.map(|record| record.expect("a journal has a record a line"));
    let is_row = |record: &Record| matches!(record.event, Event::Baseline { .. } | Event::Cycle(_));
    records.filter(is_row).map(|record| record.at.as_microsecond() as f64 / 1e6).collect()
}

/// From the first cycle's row, by which the copies are made, to the last.
fn seconds_per_cycle(project: &Project, cycles: usize, lines: &str) -> f64 {
    project.plan(&format!("cycles: {cycles}\n{lines}")).run();
    let times = row_times(project);
    assert_eq!(times.len(), cycles + 1);
    (times[cycles] - times[1]) / (cycles - 1) as f64
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Each change is a file of its own, so that changes merge. One in eight is a gain.
fn scaling() -> Vec<Figure> {
    let agent = "sleep 1; echo $((UPSLOPE_CYCLE % 8 ? -1000 : 1)) > part-$UPSLOPE_CYCLE; echo part";
    let eval = "sleep 1; awk '{ sum += $1 } END { print \"score=\" sum }' part-*";
    let per_hour = |cycles: usize, width: usize| {
        let project = project(100, agent, eval);
        project.write("part-0", "10\n").commit();
        let lines = format!("file: part-*\nprobe: false\nagents: {width}\nslots: {width}");
        project.plan(&format!("cycles: {cycles}\n{lines}")).run();
        let times = row_times(&project);
        3600.0 * cycles as f64 / (times[cycles] - times[0])
    };
    let (serial, parallel) = (per_hour(quick::or(16, 2), 1), per_hour(quick::or(128, 8), 8));
    vec![Figure {
        what: "Cycles per hour, 8 agents and 8 slots against 1 and 1".into(),
        target: "at least 7×".into(),
        measured: format!("{:.1}× ({parallel:.0} against {serial:.0})", parallel / serial),
        is_met: parallel >= 7.0 * serial,
    }]
}

fn overhead() -> Vec<Figure> {
    let cycles = quick::or(80, 8);
    let figure = |(files, most): (usize, f64)| {
        let round = |_| {
            let project = project(files, AGENT, EVAL);
            // Git rereads every file that is as new as its index.
            std::thread::sleep(Duration::from_millis(1100));
            project.git(&["status"]);
            let own = seconds_per_cycle(&project, cycles, "");
            let began = Instant::now();
            project.outcome("sh", &["-ec", SHELL_LOOP, "loop", &cycles.to_string()]).exits(0);
            (own, began.elapsed().as_secs_f64() / cycles as f64)
        };
        let (own, plain): (Vec<f64>, Vec<f64>) = (0..3).map(round).unzip();
        let (own, plain) = (median(own) * 1e3, median(plain) * 1e3);
        Figure {
            what: format!("A cycle against a shell loop, {files} files"),
            target: format!("at most {most}×"),
            measured: format!("{:.1}× ({own:.1} against {plain:.1} ms)", own / plain),
            is_met: own <= most * plain,
        }
    };
    [(100, 8.0), (quick::or(10_000, 200), 3.0)].map(figure).into()
}

/// The same changes as in `scaling`, from an agent that takes no time, with default settings.
fn on_hosts() -> Vec<Figure> {
    let agent = "echo $((UPSLOPE_CYCLE % 8 ? -1000 : 1)) > part-$UPSLOPE_CYCLE; echo part";
    let eval = "sleep 1; awk '{ sum += $1 } END { print \"score=\" sum }' part-*";
    let per_hour = |cycles: usize, width: usize| {
        let project = project(100, agent, eval);
        project.write("part-0", "10\n").commit();
        let all = Vec::from_iter((0..width).map(|host| Host::start(&project, &format!("h{host}"))));
        let runner = hosts::runner(&project, &Vec::from_iter(&all));
        project.plan(&format!("cycles: {cycles}\nfile: part-*\nprobe: false\n{runner}")).run();
        let times = row_times(&project);
        3600.0 * cycles as f64 / (times[cycles] - times[0])
    };
    let (one, four) = (per_hour(quick::or(24, 2), 1), per_hour(quick::or(96, 4), 4));

    // A cycle has one run at least.
    let (files, cycles) = quick::or((10_000, 40), (200, 3));
    let [here, there] = [false, true].map(|is_on_host| {
        let project = project(files, AGENT, EVAL);
        let host = is_on_host.then(|| Host::start(&project, "box"));
        let runner = host.as_ref().map(|host| hosts::runner(&project, &[host]));
        seconds_per_cycle(&project, cycles, &runner.unwrap_or_default())
    });
    vec![
        Figure {
            what: "Cycles per hour, 4 SSH hosts against 1".into(),
            target: "at least 3.5×".into(),
            measured: format!("{:.1}× ({four:.0} against {one:.0})", four / one),
            is_met: four >= 3.5 * one,
        },
        Figure {
            what: format!("A cycle on an SSH host against one here, {files} files"),
            target: "under 0.3 s more".into(),
            measured: format!("{:.2} s more ({there:.2} against {here:.2} s)", there - here),
            is_met: there - here < 0.3,
        },
    ]
}

/// The peak of the process so far; none once it has ended.
fn peak_megabytes(pid: u32) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(peak.trim().strip_suffix(" kB")?.parse::<f64>().ok()? * 1024.0 / 1e6)
}

/// Runs a climb, and `meanwhile` now and then.
fn memory(project: &Project, files: usize, cycles: usize, mut meanwhile: impl FnMut()) -> Figure {
    let mut climb = project.plan(&format!("cycles: {cycles}")).spawn(&["run"]);
    let mut peak = None;
    while climb.child.try_wait().expect("it is our child").is_none() {
        peak = peak_megabytes(climb.child.id()).or(peak);
        meanwhile();
        std::thread::sleep(Duration::from_millis(100));
    }
    climb.finish().exits(0);
    let peak = peak.expect("the peak is read from Linux's /proc");
    Figure {
        what: format!("Peak memory, {files} files and {cycles} cycles"),
        target: "under 30 MB".into(),
        measured: format!("{peak:.0} MB"),
        is_met: peak < 30.0,
    }
}

/// A second climb passes cycle 100 while the first passes 2,000, so both meet the same load.
fn length() -> Vec<Figure> {
    let [old, young] = [100, 100].map(|files| project(files, AGENT, EVAL));
    let (late, early, reach) = quick::or((2000, 100, 50), (40, 10, 2));
    let mut second = None;
    let long = memory(&old, 100, late + reach + 30, || {
        let log = std::fs::read(old.folder.join("tmp/optimize_results.tsv"));
        if second.is_none() && log.is_ok_and(|log| log.lines().count() >= late - early - 10) {
            second = Some(young.plan(&format!("cycles: {}", early + reach + 30)).spawn(&["run"]));
        }
    });
    second.expect("the first climb got that far").finish().exits(0);
    let around = |project: &Project, cycle: usize| {
        let rows = &row_times(project)[cycle - reach..=cycle + reach];
        median(rows.windows(2).map(|pair| (pair[1] - pair[0]) * 1e3).collect())
    };
    let (early, late) = (around(&young, early), around(&old, late));
    let ageing = Figure {
        what: "Cycle 2,000 against cycle 100".into(),
        target: "at most 1.2×".into(),
        measured: format!("{:.2}× ({late:.1} against {early:.1} ms)", late / early),
        is_met: late <= 1.2 * early,
    };
    let (files, cycles) = quick::or((10_000, 100), (200, 8));
    vec![ageing, long, memory(&project(files, AGENT, EVAL), files, cycles, || {})]
}

fn main() -> ExitCode {
    let chosen = quick::words();
    let mut parts = vec![
        ("scaling", scaling as fn() -> _),
        ("overhead", overhead),
        ("length", length),
        ("compile", compiling::figures),
    ];
    if hosts::are_at_hand() || chosen.iter().any(|word| word == "hosts") {
        parts.push(("hosts", on_hosts));
    }
    let mut status = ExitCode::SUCCESS;
    println!("| | Target | Measured |\n|---|---|---|");
    for (name, measure) in parts {
        if chosen.is_empty() || chosen.iter().any(|word| word == name) {
            for Figure { what, target, measured, is_met } in measure() {
                let mark = if is_met { "" } else { "**" };
                println!("| {what} | {target} | {mark}{measured}{mark} |");
                status = if is_met { status } else { quick::status(false) };
            }
        }
    }
    status
}
