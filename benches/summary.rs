//! Ten times the rows should take about ten times as long, and a million rows should need no more
//! memory than three times their file and 50 MB: `cargo bench --bench summary`.

#[path = "../tests/report/peak.rs"]
mod peak;

mod quick;

use std::hint::black_box;
use std::io::{BufWriter, Write};
use std::process::ExitCode;
use std::time::Instant;

use upslope::import::{self, Hints};
use upslope::report;

const ROWS: usize = 10_000;
const ROUNDS: usize = 5;
/// Linear work gives 10, and quadratic 100.
const MOST_RATIO: f64 = 20.0;

/// A format's name, its first line, and a row from its number, value and status.
type Format = (&'static str, &'static str, fn(usize, f64, &str) -> String);

const FORMATS: [Format; 6] = [
    (
        "upslope",
        "timestamp\tcommit\tmetric\tstatus\tdescription\tduration\tcycle\tmetric_name\tdirection\treason\tunit\truns\tgain\tgain_low\tgain_high\tnoise\tagent\ttokens\tcost",
        |row, value, status| {
            let time =
                jiff::Timestamp::from_second(1_767_600_000 + row as i64).expect("a time in 2026");
            format!(
                "{time}\t{row:07x}\t{value}\t{status}\tchange {row} to the inner loop\t9.5\t{row}\tloss\tlower\tworse: by 0.1\t\t3\t0.1\t0.05\t0.15\t0.02\tclaude\t900\t0.01"
            )
        },
    ),
    ("autoresearch", "commit\tval_loss\tmemory_gb\tstatus\tdescription", |row, value, status| {
        format!("{row:07x}\t{value:.6}\t44.0\t{status}\tchange {row} to the inner loop")
    }),
    ("spreadsheet", "commit;val_loss;memory_gb;status;description", |row, value, status| {
        format!("{row:07x};{value:.6};44.0;{status};change {row} to the inner loop")
            .replace('.', ",")
    }),
    (
        "JSON lines",
        r#"{"type":"config","metricName":"loss","bestDirection":"lower"}"#,
        |row, value, status| {
            format!(
                r#"{{"run":{row},"commit":"{row:07x}","metric":{value},"metrics":{{"memory":44}},"status":"{status}","description":"change {row} to the inner loop","timestamp":{}}}"#,
                1_767_600_000_000 + row
            )
        },
    ),
    ("short TSV", "loss\tstatus", |_, value, status| format!("{}\t{status}", value as u8)),
    ("short JSON", "", |_, value, _| format!(r#"{{"loss":{},"n":0}}"#, value as u8)),
];

fn log((_, header, row): Format, rows: usize) -> tempfile::NamedTempFile {
    let lines = (0..rows).map(|nth| match nth % 10 {
        0 => row(nth, 9.0 - nth as f64 * 1e-6, "keep"),
        miss => row(nth, 9.0 + miss as f64 * 0.1, "discard"),
    });
    let file = tempfile::NamedTempFile::new().expect("a temporary file");
    let mut writer = BufWriter::new(file.as_file());
    for line in [header.to_owned()].into_iter().chain(lines) {
        writeln!(writer, "{line}").expect("room for the log");
    }
    writer.into_inner().expect("room for the log");
    file
}

/// The fastest of several rounds of reading a file and writing its summary.
fn seconds(format: Format, rows: usize) -> f64 {
    let file = log(format, rows);
    let round = |_| {
        let started = Instant::now();
        let log = import::read(file.path(), &Hints::default()).expect("a valid log");
        assert_eq!(log.row_count(), rows);
        black_box(report::summary_text(&log, 80));
        started.elapsed().as_secs_f64()
    };
    (0..ROUNDS).map(round).fold(f64::INFINITY, f64::min)
}

fn main() -> ExitCode {
    let mut status = ExitCode::SUCCESS;
    // First, while this process is small: a child's peak counts from its parent's size.
    println!(
        "{:<14}{:>11}{:>11}{:>11}{:>11}",
        "1000000 rows", "file", "summary", "report", "limit"
    );
    for format in FORMATS {
        let file = log(format, quick::or(100, 1) * ROWS);
        let size = peak::file_megabytes(file.path());
        let [summary, report] = [&["summary", "--json"][..], &["report", "-o", "-"]]
            .map(|args| peak::megabytes(args, file.path()));
        let limit = 3.0 * size + 50.0;
        println!("{:<14}{size:>8.0} MB{summary:>8.0} MB{report:>8.0} MB{limit:>8.0} MB", format.0);
        if summary.max(report) > limit {
            status = quick::status(false);
        }
    }
    println!("\n{:<14}{ROWS:>8} rows{:>8} rows   ratio", "format", 10 * ROWS);
    for format in FORMATS {
        let (small, large) = (seconds(format, ROWS), seconds(format, quick::or(10, 1) * ROWS));
        println!("{:<14}{small:>11.3} s{large:>11.3} s{:>8.1}", format.0, large / small);
        if large / small > MOST_RATIO {
            status = quick::status(false);
        }
    }
    status
}
