//! Several proposals in flight.

use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::json;

use crate::model::{Action, Model};
use crate::parts::*;
use crate::support::Row;

#[test]
fn agents_work_at_once_know_of_each_other_and_lose_no_gain() {
    let agent = format!(
        "await '[ $(grep -c agent+ \"$OUT/events\") -ge 3 ]'; touch \"$OUT/asked-$UPSLOPE_CYCLE\"\n\
         gain=1; {ADD_PART}"
    );
    // Asking for agents is asking for overlap, shell or not.
    let eval = format!(
        "[ $(newest) = 0 ] || await '[ -e \"$OUT/asked-4\" ]'; {NOTE_PARTS}; echo score=$(sum)"
    );
    let project = project(&agent, &eval, "cycles: 6\nagents: 3");
    project.run();
    assert_eq!(project.column("status"), ["keep"; 6]);
    assert_commits_were_measured(&project);
    assert_eq!(count(&project, "agent+"), 6);
    assert_eq!(most_at_once(&project, |kind, _| kind == "agent"), 3);

    let prompts: Vec<String> =
        (1..=4).map(|n| project.noted(&format!("propose-{n}.txt"))).collect();
    for rank in ["take number 2", "take number 3"] {
        assert!(prompts[..3].iter().any(|prompt| prompt.contains(rank)), "{rank}");
    }
    let others = prompts[3].split_once("## Under way at the same time").unwrap().1;
    assert!(others.contains(": add part "), "{others}");
}

#[test]
fn measurements_guards_and_tries_on_a_slot_never_overlap() {
    let calls = AtomicU32::new(0);
    let model = Model::start(move |request| match request.turn {
        0 => Action::write(&format!("parts/{}", calls.fetch_add(1, Ordering::Relaxed) + 1), "1\n"),
        1 => Action::tool("try_edit", json!({})),
        _ => Action::say("Add a part"),
    });
    let lines = "cycles: 6\nagents: 3\nslots: 2\nagent: api:m\nreviewer: none\nguard: sh guard.sh";
    let mut project = project("", &format!("{NOTE_PARTS}; sleep 0.05; echo score=$(sum)"), lines);
    project.env.extend(model.environment().into_iter().map(|(name, value)| (name.into(), value)));
    project.run();
    assert_eq!(project.column("status"), ["keep"; 6]);
    assert_commits_were_measured(&project);
    let requests = model.requests();
    let tries = requests.iter().flat_map(|request| request.results.last());
    assert_eq!(tries.filter(|result| result.contains("in one run")).count(), 6);
    assert!(count(&project, "guard+") > 6);
    for slot in ["0", "1"] {
        assert_eq!(most_at_once(&project, |_, which| which == slot), 1);
    }
}

/// Each change gains 1. A version's runs are off by 0, 1, -1, 1 and so on, so four cannot prove that.
#[test]
fn near_misses_are_tried_together_unless_the_climb_is_serial() {
    let eval = format!(
        "runs=$(grep -cx \"$(echo $(ls parts | sort))\" \"$OUT/measured\" || true); {NOTE_PARTS}\n\
         echo score=$(($(sum) + (runs == 0 ? 0 : runs % 2 * 2 - 1)))"
    );
    for (agents, is_tried) in [(2, true), (1, false)] {
        let lines = format!("cycles: 10\nruns: 4\nagents: {agents}");
        let project = project(&format!("gain=1; {ADD_PART}"), &eval, &lines);
        std::fs::write(project.out.join("measured"), "").unwrap();
        let said = project.run().text;
        let rows = project.rows();
        let is_together = |row: &&Row| row["description"].contains(" together: add part");
        let together: Vec<&Row> = rows.iter().filter(is_together).collect();
        assert_eq!((rows.len(), count(&project, "agent+")), (11, 10 - together.len()));
        assert_eq!(together.iter().any(|row| row["status"] == "keep"), is_tried, "{said}");
        assert_eq!(together.is_empty(), !is_tried);
        for row in together {
            let commit = &row["commit"];
            let added = project.git(&["diff", "--name-only", &format!("{commit}^"), commit]);
            assert_eq!(added.lines().count(), row["description"].matches("add part").count());
        }
    }
}
