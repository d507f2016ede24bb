//! Logs that a real climb wrote, with its journal beside them.

use crate::project::Project;

#[test]
fn the_page_has_each_attempts_diff_reason_and_output() {
    let project = Project::proposing(&["12", "oops", "7"], "");
    project
        .write(
            "eval.sh",
            "v=$(cat value.txt)\necho \"<b>saw $v\"\n[ \"$v\" -gt 0 ] && echo score=$v\n",
        )
        .commit();
    let summary = project.run().stdout;
    assert!(summary.contains("Exact") && !summary.contains("95% interval"), "{summary}");
    std::fs::copy(project.root.join("tmp/optimize_results.tsv"), project.out.join("copy.tsv"))
        .unwrap();
    let copy = project.out.join("copy.tsv").display().to_string();

    let has_everything = |page: &str| {
        for words in [
            "<ins>+12</ins>",
            "<del>-12</del>\n<ins>+oops</ins>",
            "<ins>+7</ins>",
            "&lt;b&gt;saw oops",
            "&lt;b&gt;saw 7",
            "worse: gain -5",
        ] {
            assert!(page.contains(words), "no {words} in {page}");
        }
    };
    has_everything(&project.upslope(&["report", "-o", "-"]).exits(0).stdout);
    let from_outside = format!(
        "cd .. && '{}' report 'my project/tmp/optimize_results.tsv' -o -",
        crate::project::UPSLOPE
    );
    has_everything(&project.outcome("sh", &["-c", &from_outside]).exits(0).stdout);

    // A later climb takes the log's path; the earlier log still finds its own journal.
    project.upslope(&["run", "plan.md", "--name", "later", "--cycles", "0"]).exits(0);
    has_everything(&project.upslope(&["report", &copy, "-o", "-"]).exits(0).stdout);
}

#[test]
fn a_deleted_log_is_read_from_the_journal() {
    let project = Project::proposing(&["12", "7"], "");
    project.run();
    let summary = || {
        let printed = project.upslope(&["summary", "--json"]).exits(0).stdout;
        crate::support::figures(&serde_json::from_str(&printed).unwrap())
    };
    let before = summary();
    std::fs::remove_dir_all(project.root.join("tmp")).unwrap();
    assert_eq!(summary(), before);
    project.upslope(&["summary", "tmp/optimize_results.tsv"]).exits(0).says("The log is missing");
    project.upslope(&["summary", "tmp/other.tsv"]).exits(2);
    project.upslope(&["report"]).exits(0);
    assert!(project.read("tmp/optimize_results.html").contains("<ins>+12</ins>"));
}
