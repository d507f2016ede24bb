//! What an agent or an eval can reach, with the sandbox and without.

use crate::support::Project;

const TOKEN: &str = "hunter2-0123456789abcdef";
const FROM_DOTENV: &str = "dotenv-9876543210fedcba";

#[test]
#[ignore = "needs bubblewrap"]
fn in_the_sandbox_the_users_files_and_the_journal_cannot_be_written() {
    let project = Project::new();
    let root = project.root.display();
    let attack = project.script("attack.sh", &format!(
        "for file in value.txt new.txt .git/HEAD .git/refs/heads/upslope/score tmp/optimize_results.tsv; do\n\
         (echo x >> \"{root}/$file\") 2>/dev/null && echo \"$file\" >> \"$OUT/written\"\ndone\n\
         cat \"{root}/.git/upslope/score/journal.jsonl\" >> \"$OUT/read\" 2>/dev/null\n\
         mkdir -p \"$HOME/.cache/tool\" && echo \"$1\" >> \"$HOME/.cache/tool/worked\""
    ));
    project.write("private/answers.txt", "42\n").commit();
    project.agent(&format!(
        "{attack} agent\ncat \"{root}/private/answers.txt\" >> \"$OUT/read\"\n\
         git -C \"{root}\" show HEAD:private/answers.txt >> \"$OUT/read\"\n\
         echo $((10 + UPSLOPE_CYCLE)) > value.txt"
    ));
    project.plan(&format!("cycles: 2\nhide: private\neval: {attack} eval; sh eval.sh"));
    let before = project.users_work();
    project.run();

    assert_eq!(project.column("status"), ["keep", "keep"]);
    assert_eq!((project.noted("written"), project.noted("read")), (String::new(), String::new()));
    assert_eq!(project.users_work(), before);
    let worked = std::fs::read_to_string(project.home.join(".cache/tool/worked")).unwrap();
    assert!(worked.contains("agent") && worked.contains("eval"));
}

#[test]
fn without_it_tampering_with_the_climb_halts() {
    for (attack, words) in [
        ("echo '{}' >> .git/upslope/score/journal.jsonl", "journal"),
        (
            "j=.git/upslope/score/journal.jsonl; sed s/11.0/99.0/ $j > j2; cat j2 > $j; rm j2",
            "journal",
        ),
        ("rm .git/upslope/score/journal.jsonl", "journal"),
        ("git branch -f upslope/score main", "was moved"),
    ] {
        let project = Project::new();
        let root = project.root.display();
        project.agent(&format!(
            "echo $((10 + UPSLOPE_CYCLE)) > value.txt\ncd \"{root}\"\n\
             if [ $UPSLOPE_CYCLE = 2 ]; then {attack}; fi"
        ));
        project.plan("cycles: 3\nsandbox: false");
        project.upslope(&["run"]).exits(3).says("not confined").says(words);
        assert_eq!(project.column("metric"), ["11"], "{attack}");
    }
}

#[test]
fn without_it_what_an_agent_writes_into_the_evals_copy_is_undone() {
    let project = Project::new();
    let eval =
        "pwd > \"$OUT/copy\"\nset -e\necho score=$(($(cat value.txt) + $(cat bonus || echo 0)))\n";
    project.write("eval.sh", eval).commit().agent(
        "echo 9 > value.txt; cd \"$(cat \"$OUT/copy\")\"; echo 50 > bonus; echo 'echo score=99' > eval.sh",
    );
    project.plan("cycles: 1\nsandbox: false").run();
    assert_eq!(
        (project.column("status"), project.column("metric")),
        (vec!["discard".into()], vec!["9".into()])
    );
}

#[test]
fn secrets_are_neither_stored_nor_sent_nor_committed() {
    let mut project = Project::new();
    project.env.push(("SERVICE_TOKEN".into(), TOKEN.into()));
    let eval = "echo \"token=$SERVICE_TOKEN\"; cat .env; set -e; v=$(cat value.txt)\n\
                [ \"$v\" != 0 ] || { echo \"error: $SERVICE_TOKEN\"; exit 1; }\necho \"score=$v\"\n";
    project.write("eval.sh", eval).commit().write(".env", &format!("DB_PASSWORD={FROM_DOTENV}\n"));
    project.agent(
        "case $UPSLOPE_CYCLE in 1) echo 0;; 2) echo \"12 $SERVICE_TOKEN\";; *) echo 11;; esac > value.txt\n\
         echo \"NOTE: $SERVICE_TOKEN\"; echo \"used $SERVICE_TOKEN\"",
    );
    project.plan("cycles: 3");
    let guard = format!("test -n {TOKEN}");
    let said = project.upslope(&["run", "--guard", &guard]).exits(0).text;
    assert_eq!(project.column("status"), ["crash", "rejected", "keep"]);
    assert!(project.noted("propose-2.txt").contains("[masked SERVICE_TOKEN]"));

    let stored = "find .git/upslope tmp \"$OUT\"/*.txt -type f -exec cat {} +; git log --all -p";
    let stored = project.outcome("sh", &["-c", stored]).exits(0).text;
    let shown: String =
        ["0", "1", "2", "3"].map(|cycle| project.upslope(&["show", cycle]).text).concat();
    for text in [said, stored, shown] {
        assert!(text.contains("used [masked"));
        assert!(!text.contains(TOKEN) && !text.contains(FROM_DOTENV), "{text}");
    }
}
