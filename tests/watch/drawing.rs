use ratatui::crossterm::event::KeyCode;
use upslope::cli::watch::Watch;
use upslope::journal::{Home, Journal};
use upslope::repo::Repo;

use crate::support::Project;
use crate::viewer::{Viewer, held, release};

#[test]
fn it_follows_a_climb_from_before_the_baseline_to_its_end() {
    let project = Project::new();
    let eval = format!(
        "echo warming up\n{}\nv=$(cat value.txt)\n[ \"$v\" -gt 0 ] && echo score=$v\n",
        held("eval")
    );
    project.write("eval.sh", &eval).commit().plan("cycles: 3\nbudget: 8h\nagents: 1");
    project.agent(&format!(
        "case $UPSLOPE_CYCLE in 1) echo 25;; 2) {}; echo 0;; *) echo 12;; esac > value.txt\n\
         printf 'try \\033]0;title\\007\\033[2J%s 漢字\\n' $UPSLOPE_CYCLE",
        held("agent")
    ));
    let climb = project.spawn(&["run"]);
    let mut viewer = Viewer::of(&project);

    let screen = viewer.sees("warming up");
    for words in ["running", "measuring the baseline", "0 of 3 cycles", "of 8h 00m", "at most "] {
        assert!(screen.contains(words), "{words}:\n{screen}");
    }
    viewer.fits_any_size("q leave");

    release(&project, "eval");
    viewer.sees("cycle 2: asking");
    let screen = viewer.sees("10 → 25  2.5× better");
    for words in
        ["1 of 3 cycles · 1 kept · about ", "cost unknown", "25 ┤", "10 ┤●", "+15  try 1 漢"]
    {
        assert!(screen.contains(words), "{words}:\n{screen}");
    }
    assert!(!screen.contains(['\x1b', '\x07']) && !screen.contains("title"), "{screen}");
    viewer.fits_any_size("q leave");

    release(&project, "agent");
    climb.finish().exits(0);
    let screen = viewer.sees("finished");
    for words in ["3 of 3 cycles", "2  crash", "3  discard", "upslope summary"] {
        assert!(screen.contains(words), "{words}:\n{screen}");
    }
    assert!(!screen.contains("left") && !screen.contains("x stop"), "{screen}");
    viewer.types("p").sees("the climb is not running");

    let screen = viewer.presses(KeyCode::Down).sees("Earlier cycles");
    assert!(screen.contains("2  crash") && !screen.contains("3  discard"), "{screen}");
    viewer.presses(KeyCode::PageDown).sees("0  baseline");
    viewer.presses(KeyCode::Home).sees("3  discard");
}

#[test]
fn a_journal_that_has_not_changed_is_not_read_again() {
    let project = Project::proposing(&["11"], "");
    project.run();
    let mut viewer = Viewer::of(&project);
    viewer.sees("1 of 1 cycles");
    assert!(!viewer.0.refresh().unwrap());

    project.upslope(&["run", "--fresh", "--cycles", "0"]).exits(0);
    assert!(viewer.0.refresh().unwrap());
    assert!(viewer.at(80, 24).contains("0 of 0 cycles"));
}

#[test]
fn a_wait_shows_its_cause_and_a_killed_climb_says_so() {
    let project = Project::new();
    project.plan("cycles: 1").agent("echo out of quota; exit 75");
    let climb = project.spawn(&["run"]);
    let mut viewer = Viewer::of(&project);
    viewer.sees(" waiting ");
    let screen = viewer.sees("quota");
    assert!(screen.contains("more, until "), "{screen}");

    drop(climb);
    let screen = viewer.sees("its process was killed");
    assert!(screen.contains(" stopped ") && screen.contains("`upslope run` goes on"), "{screen}");
}

#[test]
fn work_without_a_metric_has_no_chart() {
    let project = Project::proposing(&[], "");
    project.run();
    let home = Home::of(&Repo::open(&project.root).unwrap(), "score");
    let mut start = home.state().unwrap().unwrap().start;
    start.settings.aim = None;
    Journal::create(&home.journal(), start).unwrap();

    let mut viewer = Viewer(Watch::attach(home).unwrap());
    let screen = viewer.at(80, 24);
    assert!(screen.contains(" stopped  score") && !screen.contains(['┤', '●']), "{screen}");
    viewer.presses(KeyCode::Down).fits_any_size("q leave");
}
