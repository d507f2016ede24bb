//! What the journal records so that a climb can be repeated, and `show`.

use serde_json::json;
use upslope::text::digest;

use crate::scripts::{Scripted, has, lacks, with_claude};

#[test]
fn the_journal_has_the_settings_hashes_versions_and_tools_and_show_has_every_call() {
    let project = with_claude("[ $call = 1 ] && refuse 529 Overloaded; better 0.5", "cycles: 1");
    let approves = r#"cat > "$OUT/review.txt"; echo "{\"verdict\": \"approve\", \"reason\": \"read $(cat value.txt)\"}""#;
    let reviewer = format!("cmd:{}", project.script("review.sh", approves));
    project.upslope(&["run", "--timeout", "90s", "--reviewer", &reviewer]).exits(0);

    let settings = &project.events("started")[0]["settings"];
    assert_eq!(settings["version"], env!("CARGO_PKG_VERSION"));
    assert_eq!(settings["plan_digest"], digest(project.read("plan.md").as_bytes()));
    assert_eq!(settings["plan"]["plan"]["work"]["timeout"]["secs"], 90);
    assert_eq!(settings["plan"]["plan"]["work"]["agent_timeout"]["secs"], 900);
    assert_eq!(settings["agents"]["claude"], "9.9.9 (scripted)");
    let (calls, prompt) = (project.events("called"), project.noted("claude-2.txt"));
    has(calls[0]["failure"].as_str().unwrap(), &["Overloaded"]);
    assert_eq!(calls[1]["prompt_digest"], digest(prompt.as_bytes()));
    assert_eq!(
        (&calls[1]["model"], &calls[1]["tools"]),
        (&json!("scripted-1"), &json!(["Read", "Edit"]))
    );

    let shown = project.upslope(&["show", "1"]).exits(0).text;
    has(&shown, &["-10\n+12", "score=12", "Overloaded", "to claude (scripted-1)", "read 12"]);
    has(&shown, &[prompt.trim(), project.noted("review.txt").trim()]);
    lacks(&project.upslope(&["show", "1", "--brief"]).exits(0).text, &["## Goal"]);
    project.upslope(&["show", "0"]).exits(0).says("score=10");
    project.upslope(&["show", "2"]).exits(2).says("cycles 0 to 1");
}
