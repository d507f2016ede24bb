//! A log saved again by a spreadsheet, or still being written, gives the same figures.

use crate::support::*;

/// Every cell through `change`, quoted as a spreadsheet would.
fn saved(log: &str, delimiter: u8, change: impl Fn(&str) -> String) -> String {
    let mut writer =
        csv::WriterBuilder::new().delimiter(delimiter).flexible(true).from_writer(vec![]);
    for line in log.lines() {
        writer.write_record(line.split('\t').map(&change)).unwrap();
    }
    String::from_utf8(writer.into_inner().unwrap()).unwrap()
}

fn decimal_comma(cell: &str) -> String {
    if cell.parse::<f64>().is_ok() { cell.replace('.', ",") } else { cell.to_owned() }
}

#[test]
fn spreadsheets_change_no_figure() {
    for name in
        ["crash-as-zero.tsv", "own.tsv", "declared-direction.tsv", "kernels.tsv", "ragged.tsv"]
    {
        let log = fixture(name);
        let expected = json(&log);
        let utf16 = format!("\u{feff}{log}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let forms = [
            saved(&log, b',', str::to_owned),
            saved(&log, b';', decimal_comma),
            saved(&log, b',', decimal_comma),
            saved(&log, b'\t', decimal_comma),
            format!("\u{feff}{}", log.replace('\n', "\r\n")),
            log.replace('\n', "\r"),
            log.replace('\n', "\n\t\t\t\n\n"),
            log.replace('\n', "\t\t\n"),
            format!("Results of the night;;;\n;;;\n{}", saved(&log, b';', decimal_comma)),
            log.trim_end_matches('\n').to_owned(),
        ];
        for form in forms.map(String::into_bytes).into_iter().chain([utf16]) {
            let (summary, form) = (json(&form), String::from_utf8_lossy(&form));
            assert_eq!(summary["segments"], expected["segments"], "{form}");
            assert_eq!(summary["seconds"], expected["seconds"], "{form}");
        }
    }
}

#[test]
fn thousands_marks_are_told_from_decimal_marks() {
    for (first, best) in
        [("1,250", "980.5"), ("1.250", "980,5"), ("1\u{a0}250", "980,5"), ("1.25E+03", "980.5")]
    {
        let log = format!("commit\tloss\tstatus\na\t{first}\tkeep\nb\t{best}\tkeep\n");
        assert_eq!(figures(&json(log)), "loss lower 2 2 1250 980.5");
    }
}

#[test]
fn a_comma_that_could_be_either_is_refused_by_line() {
    let log = "commit\tloss\tstatus\n\na\t1,250\tkeep\nb\t1,125\tkeep\n";
    assert_says(
        &Folder::with("results.tsv", log).refuses(&["summary"]),
        "line 3: the comma in `1,250`",
    );
}

#[test]
fn dates_as_spreadsheets_write_them_give_the_same_time_or_none() {
    let seconds = |from: &str, to: &str| {
        json(format!("date\tloss\tstatus\n{from}\t2\tkeep\n{to}\t1\tkeep\n"))["seconds"].as_f64()
    };
    assert_eq!(seconds("31/01/2026 18:00", "01/02/2026 06:00"), Some(43200.0));
    assert_eq!(seconds("1/31/2026 6:00 PM", "2/1/2026 6:00 AM"), Some(43200.0));
    assert_eq!(seconds("31.01.2026 18:00", "2026-02-01T06:00:00"), Some(43200.0));
    assert_eq!(seconds("46053.75", "46054.25"), Some(43200.0));
    assert_eq!(seconds("01/02/2026 18:00", "02/02/2026 06:00"), None);
}

#[test]
fn a_cell_that_a_spreadsheet_or_a_person_respelled_loses_no_row() {
    let log = fixture("crash-as-zero.tsv");
    assert_eq!(figures(&json(log.replace("e5f6a7b", "#NUM!"))), figures(&json(&log)));
    let log = fixture("kernels.tsv");
    assert_eq!(
        segments(&json(log.replace("tiles\tmatmul", "tiles\tMatMul"))),
        segments(&json(&log))
    );
}

#[test]
fn a_half_written_row_changes_nothing() {
    for (name, unfinished) in [
        ("crash-as-zero.tsv", "a7b8c9d\t2.1"),
        ("ragged.tsv", "2026-01-05T10:40:00\tKEEP\t0.9"),
        ("own.tsv", "2026-01-05T23:00:00Z\ta7b8c9d\t60\tkeep\tprefetch\t900\t6\tlate"),
        ("two-configs.jsonl", r#"{"run":6,"status":"keep","metric":9"#),
    ] {
        let (whole, cut) = (json(fixture(name)), json(fixture(name) + unfinished));
        assert_eq!(cut["segments"], whole["segments"], "{name}");
        assert_eq!(cut["skipped"], 1, "{name}");
    }
}

#[test]
fn what_is_no_log_gets_its_cause() {
    for (content, cause) in [
        (&b""[..], "no experiments yet"),
        (b"commit\tloss\tstatus\n", "no experiments yet"),
        (b"Dear diary\n", "no header"),
        (b"PK\x03\x04", "save the sheet as CSV"),
    ] {
        assert_says(&Folder::with("results.tsv", content).refuses(&["summary"]), cause);
    }
}

#[test]
fn input_past_the_limits_is_refused() {
    let folder = Folder::with("results.tsv", format!("commit\tstatus{}\n", "\tx".repeat(600)));
    assert_says(&folder.refuses(&["summary"]), "more than 500 columns");
    std::fs::File::create(folder.0.path().join("results.tsv")).unwrap().set_len(300 << 20).unwrap();
    assert_says(&folder.refuses(&["summary"]), "larger than 256 MB");
}
