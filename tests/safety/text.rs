//! What an agent or an eval writes stays text.

use std::fs;

use crate::support::Project;

#[test]
fn in_the_log_in_commits_and_on_the_terminal() {
    let replies: [&[u8]; 7] = [
        b"first\n=HYPERLINK(\"x\")\tsecond\n\n",
        b"\x1b[2J\x1b]0;title\x07red\x1b[31m\x08\x00 \xc2\x9b31m\xe2\x80\xaeend",
        b"\"an open quote",
        b"$(touch $OUT/run) `touch $OUT/run` --amend %n {}",
        b"# not a comment \xff",
        b"@SUM(1)\xe2\x80\xa8\xc2\x85-1",
        &[b'w'; 100_000],
    ];
    let project = Project::proposing(&["11", "12", "13", "14", "15", "16", "17", "66"], "");
    for (index, reply) in replies.iter().enumerate() {
        fs::write(project.out.join((index + 1).to_string()), reply).unwrap();
    }
    project
        .agent("sed -n ${UPSLOPE_CYCLE}p $OUT/values > value.txt; cat $OUT/$UPSLOPE_CYCLE || true");
    project.sh(r"printf '%s\n' 'if grep -q 66 value.txt; then printf \\033[2J=a\\tb\\r; exit 1; fi' >> eval.sh
        git config user.name test; git config user.email test@example.com");

    let mut shown = project.run().text;
    for command in [&["summary"][..], &["status"], &["show", "2"], &["show", "8"], &["apply"]] {
        shown += &project.upslope(command).exits(0).text;
    }
    let log = project.read("tmp/optimize_results.tsv");
    let messages = project.git(&["log", "--all", "--format=%B"]);
    for text in [&shown, &log, &messages] {
        let acts = |c: char| (c.is_control() && c != '\n' && c != '\t') || c == '\u{202e}';
        assert!(!text.contains(acts), "{text:?}");
    }
    assert!(messages.contains("\n# not a comment") && messages.contains("$(touch $OUT/run)"));
    assert!(messages.len() < 20_000 && !project.out.join("run").exists());

    let mut reader = csv::ReaderBuilder::new().delimiter(b'\t').from_reader(log.as_bytes());
    let read: Vec<String> =
        reader.records().skip(1).map(|row| row.unwrap()[4].to_owned()).collect();
    assert_eq!(read, project.column("description"));
    assert_eq!((read.len(), &*read[0]), (8, "'=HYPERLINK(\"x\") second"));
    assert!(read.iter().all(|cell| !cell.starts_with(['=', '+', '-', '@'])));
}
