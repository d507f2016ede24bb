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

#[test]
fn a_climb_is_read_from_its_journal_and_a_copy_of_its_log_says_the_same() {
    let project = Project::proposing(&["12", "oops", "7"], "");
    project.run();
    let summary = |args: &[&str]| {
        let printed = project.upslope(&[&["summary", "--json"], args].concat()).exits(0).stdout;
        serde_json::from_str::<serde_json::Value>(&printed).unwrap()
    };
    let log = project.read("tmp/optimize_results.tsv");
    project.write("copy.tsv", &log);
    project.write("tmp/optimize_results.tsv", &log.replace("\t12\t", "\t99\t"));
    let (journal, copy) = (summary(&[]), summary(&["copy.tsv"]));
    assert_eq!(journal["best"], 12.0);
    for key in ["segments", "statuses", "failures", "tokens", "cost"] {
        assert_eq!(journal[key], copy[key], "{key}");
    }
    // No row has the runs of the probe or of the closing comparison.
    assert!(journal["runs"].as_f64().unwrap() > copy["runs"].as_f64().unwrap());
    assert_eq!(summary(&["tmp/optimize_results.tsv"])["best"], 99.0);
    assert_eq!(summary(&["--metric", "runs", "--direction", "lower"])["column"], "runs");
}

#[test]
fn name_chooses_the_climb() {
    let project = Project::proposing(&["12"], "");
    project.upslope(&["run", "plan.md", "--name", "early"]).exits(0);
    project.upslope(&["run", "plan.md", "--name", "late", "--cycles", "0"]).exits(0);
    project.upslope(&["summary"]).exits(0).says("Nothing kept");
    let early = project.upslope(&["summary", "--name", "early"]);
    early.exits(0).says("→ 12").says("upslope apply --name early");
    project
        .upslope(&["report", "--name", "early", "-o", "-"])
        .exits(0)
        .says("<ins>+12</ins>")
        .says("<code>upslope apply --name early</code>")
        .says("upslope&#x2f;early");
    project.upslope(&["summary", "--name", "other"]).exits(2).says("early");
}

#[test]
fn it_asks_for_apply_only_while_there_is_a_keep_to_apply() {
    let project = Project::proposing(&["12", "500"], "holdout: sh eval.sh");
    project.run();
    let summary = project.upslope(&["summary", "--json"]).exits(0).stdout;
    let summary: serde_json::Value = serde_json::from_str(&summary).unwrap();
    assert_eq!(summary["holdout"], serde_json::json!({"first": 10.0, "best": 500.0}));
    assert_eq!(summary["segments"][0]["keeps"][0]["mark"], "implausible");

    project.git(&["config", "user.name", "Test"]);
    project.git(&["config", "user.email", "test@example.com"]);
    project.upslope(&["apply", "--until", "1"]).exits(0);
    project.upslope(&["summary"]).exits(0).says("Next      upslope apply");
    project.upslope(&["apply"]).exits(0);
    for args in [&["summary"][..], &["report", "-o", "-"]] {
        let said = project.upslope(args).exits(0).says("upslope clean").stdout;
        assert!(!said.contains("upslope apply"), "{said}");
    }
}
