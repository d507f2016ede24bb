//! When upslope chooses to think while it measures, and when it does not.

use crate::parts::*;
use crate::support::Project;

const ON: &str = "Overlap is on";

#[test]
fn the_next_proposal_is_written_during_a_trial_and_measured_on_the_new_best() {
    let agent = format!("touch \"$OUT/asked-$UPSLOPE_CYCLE\"; sleep 0.2; gain=1; {ADD_PART}");
    let eval = format!(
        "n=$(newest); case $n in 1|2|3) await '[ -e \"$OUT/asked-$((n + 1))\" ]';; esac\n\
         {NOTE_PARTS}; sleep 0.2; echo score=$(sum)"
    );
    let project = project(&agent, &eval, "cycles: 4\nshell: false");
    project.run().says(ON);
    assert_eq!(project.column("status"), ["keep"; 4]);
    assert_commits_were_measured(&project);
    assert_eq!(count(&project, "agent+"), 4);
    assert_eq!(most_at_once(&project, |kind, _| kind == "agent"), 1);
    assert_eq!(most_at_once(&project, |kind, _| kind == "eval"), 1);
    assert!(project.noted("propose-2.txt").contains("cycle 1: add part 1"));
}

#[test]
fn an_agent_with_a_shell_takes_turns_with_the_eval_and_so_does_a_single_agent() {
    for lines in ["", "shell: true", "shell: false\nagents: 1"] {
        let agent = format!("sleep 0.15; gain=$((UPSLOPE_CYCLE % 2 * 2 - 1)); {ADD_PART}");
        let project =
            project(&agent, "sleep 0.15; echo score=$(sum)", &format!("cycles: 3\n{lines}"));
        assert!(!project.run().text.contains(ON));
        assert_eq!(most_at_once(&project, |_, _| true), 1);
        assert_eq!(project.column("description"), ["add part 1", "add part 2", "add part 3"]);
        assert_eq!(project.column("runs")[1], "1");
        let (rows, number) = (project.rows(), |cell: &String| cell.parse::<usize>().unwrap());
        let logged: usize = rows.iter().map(|row| number(&row["runs"])).sum();
        let closing = 2 * number(&rows[3]["confirmed_pairs"]);
        assert_eq!((count(&project, "agent+"), count(&project, "eval+")), (3, logged + closing));
    }
}

#[test]
fn a_conflict_is_asked_again_at_no_cycle_and_frequent_ones_end_the_overlap() {
    let agent = "sleep 0.15; calls=$(grep -c agent+ \"$OUT/events\")\n\
                 echo \"from $(cat parts/0) to $((100 + calls))\"; echo $((100 + calls)) > parts/0";
    let project = project(agent, "sleep 0.2; echo score=$(sum)", "cycles: 7\nshell: false");
    project.run().says(ON).says("Overlap is off: changes often conflict");
    assert_eq!(project.column("status"), ["keep"; 7]);
    assert_eq!(project.column("cycle"), ["1", "2", "3", "4", "5", "6", "7"]);
    assert!(count(&project, "agent+") >= 10);
    for pair in project.rows().windows(2) {
        let made_on_the_best = format!("from {} to {}", pair[0]["metric"], pair[1]["metric"]);
        assert_eq!(pair[1]["description"], made_on_the_best);
    }
    assert!(project.noted("events").contains("eval- 0\nagent+ 7\nagent- 7\neval+ 0\n"));
}

/// The agent's changes do nothing. From its second call on, the eval adds 5 once `cause` exists.
fn shifting(cause: &str) -> Project {
    let agent = format!(
        "[ $UPSLOPE_CYCLE = 1 ] || touch \"$OUT/busy\" \"$OUT/for-good\"\n\
         sleep 1; rm -f \"$OUT/busy\"; gain=0; {ADD_PART}"
    );
    let eval = format!(
        "extra=0; for _ in $(seq 12); do [ ! -e \"$OUT/{cause}\" ] || extra=5; sleep 0.05; done\n\
         echo score=$(($(sum) + extra)).000001"
    );
    project(&agent, &eval, "cycles: 4\nshell: false")
}

#[test]
fn overlap_ends_when_the_agent_shifts_the_figures() {
    let project = shifting("busy");
    project.run().says(ON).says("Overlap is off: the best version's figures shift");
    assert_eq!(project.column("reason"), ["tie"; 4]);
}

#[test]
fn overlap_goes_on_when_it_is_the_machine_that_has_changed() {
    let project = shifting("for-good");
    assert!(!project.run().says(ON).text.contains("Overlap is off"));
    assert_eq!(project.column("status"), ["discard"; 4]);
}
