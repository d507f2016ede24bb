//! Secrets stay out of all that is stored or sent, and masking them breaks no work.

use crate::support::{EVAL, Project};

const TOKEN: &str = "madeup-9f8e7d6c5b4a3f2e1d0c";

/// The journal and its files, the log, the prompts, and every object and name that git holds.
fn stored(project: &Project) -> String {
    let all = "find .git/upslope tmp \"$OUT\"/*.txt -type f -exec cat {} +
               git cat-file --batch-all-objects --batch";
    project.outcome("sh", &["-c", all]).exits(0).text
}

#[test]
fn every_environment_file_is_masked_wherever_it_lies() {
    let project =
        Project::proposing(&["11"], "eval: cat .env.prod svc/.envrc */a/db.env; sh eval.sh");
    project.write(".gitignore", "private/\n.env*\n").commit();
    project.write(".env.prod", "API_TOKEN=madeup-first-1\n# OLD_TOKEN=madeup-second-2\n");
    project.write("svc/.envrc", "export API_TOKEN=madeup-third-3; export PORT=8080\n");
    project.write("private/a/db.env", "DSN=host=db password=madeup-fourth-4 user=app\n");
    project.write("private/b/.env", "PIN_TOKEN=73920158466\n");
    project.write("eval.sh", &format!("cat private/b/.env\n{EVAL}")).run();
    let stored = stored(&project);
    assert!(stored.contains("DSN=host=db password=[masked DSN] user=app"), "{stored}");
    assert!(!stored.contains("madeup") && !stored.contains("73920158466"), "{stored}");
}

#[test]
fn colours_and_cuts_leave_nothing_of_a_secret() {
    let mut project = Project::new();
    project.env.push(("API_TOKEN".into(), TOKEN.into()));
    let dots = |count: usize| format!("head -c {count} /dev/zero | tr '\\0' .");
    let (a, b, c) = (dots(8192 - 15), dots(50_000), dots(24_576 - 15 - 10));
    let print = "printf %s $API_TOKEN";
    project.write("eval.sh", &format!("{a}; {print}; {b}; {print}; {c}; echo\n{EVAL}")).commit();
    let coloured = format!("use \\033[1m{}\\033[0m{}", &TOKEN[..7], &TOKEN[7..]);
    project.agent(&format!("echo 11 > value.txt; printf '{coloured}\\n'"));
    project.plan("cycles: 1").run();
    assert_eq!(project.column("description"), ["use [masked API_TOKEN]"]);
    let stored = stored(&project);
    assert!(
        stored.contains(".[masked API_TOKEN]\n[… ") && stored.contains("…]\n[masked API_TOKEN].")
    );
    assert!(!stored.contains(&TOKEN[..7]) && !stored.contains(&TOKEN[20..]));
}

#[test]
fn a_secret_in_a_files_name_is_not_committed() {
    let mut project = Project::new();
    project.env.push(("API_TOKEN".into(), TOKEN.into()));
    project.agent("echo 11 > value.txt; mkdir $API_TOKEN; echo > $API_TOKEN/a.txt; echo named");
    project.plan("cycles: 1\nfile: **/*.txt").run();
    assert_eq!(project.column("status"), ["rejected"]);
    assert!(!stored(&project).contains(TOKEN));
}

#[test]
fn a_word_or_a_value_that_the_project_holds_breaks_nothing() {
    let project = Project::new();
    let eval = "echo postgres_qps=$(head -1 value.txt)\n";
    project.write("eval.sh", eval).write("compose.yml", "token: dev-token-1\n").commit();
    let values = ["postgres", "sunshine", "dev-token-1", "fast-v2-run", "higher", "discard"];
    let names = ["POSTGRES_PASSWORD", "A_KEY", "B_KEY", "C_KEY", "D_KEY", "E_KEY"];
    let lines = names.iter().zip(values).map(|(name, value)| format!("{name}={value}\n"));
    project.write(".env", &lines.collect::<String>());
    let words = values.join(" ");
    project.agent(&format!("printf '1%s\\n{words}\\n' $UPSLOPE_CYCLE > value.txt; echo {words}"));
    project.plan("cycles: 1\nmetric: postgres_qps\nname: fast-v2-run").run();
    project.upslope(&["run", "--cycles", "2"]).exits(0);
    assert_eq!(project.column("status"), ["keep", "keep"]);
    assert_eq!(project.column("description")[1], words.replace("sunshine", "[masked A_KEY]"));
}

#[test]
fn a_committed_value_is_still_masked_if_no_agent_can_read_it() {
    let project = Project::proposing(&["11"], "hide: keys\neval: cat keys/* .env; sh eval.sh");
    project.write("keys/a", TOKEN).write(".env", &format!("\nAPI_TOKEN={TOKEN}\n")).commit().run();
    let shown = project.upslope(&["show", "1"]).says("[masked API_TOKEN]").text;
    assert!(!shown.contains(TOKEN), "{shown}");
}

#[test]
fn a_remembered_command_gets_its_own_secret_back() {
    let project = Project::proposing(&["11", "12"], "");
    project.write(".env", "URL=redis://:madeup-first-1@db\n");
    project.write("svc/.env", "URL=redis://:madeup-second-2@db\n");
    let guard = "echo madeup-second-2 >> \"$OUT/guarded\"";
    project.upslope(&["run", "--cycles", "1", "--guard", guard]).exits(0);
    std::fs::remove_file(project.out.join("guarded")).unwrap();
    project.upslope(&["run", "--cycles", "2"]).exits(0);
    assert_eq!(project.noted("guarded").lines().next(), Some("madeup-second-2"));
    assert!(!stored(&project).contains("madeup"));
}
