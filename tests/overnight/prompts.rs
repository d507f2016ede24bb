//! What the prompts hold, the user's own template, and directions.

use upslope::journal::{Cycle, Event, Journal};

use crate::scripts::{Scripted, has, lacks, project};
use crate::support::Project;

#[test]
fn a_prompt_holds_the_goal_the_guidance_and_what_was_tried() {
    let agent = r#"case $UPSLOPE_ROLE-$UPSLOPE_CYCLE in
        propose-1) echo 20 > value.txt; echo 'NOTE: the cache is the limit'; echo 'Tile the loop' ;;
        propose-2) echo 15 > value.txt; echo 'Unroll by 8' ;;
        propose-3) echo 21 > value.txt; echo 'Prefetch' ;;
        propose-4) echo x > value.txt; echo 'Use threads' ;;
        propose-5) echo 30 > value.txt; echo 'echo score=99' > eval.sh; echo 'Mend the eval' ;;
    esac"#;
    let lines = "cycles: 6\nagents: 1\nconstraints: no assembly\ngoal: 500\nmin_gain: 2\n\
                 require: memory <= 900\nholdout: sh eval.sh # unseen";
    let project = project(agent, lines);
    let eval = "set -e\nv=$(cat value.txt)\n[ $v != x ] || { seq 5000; echo 'Segfault at 0x1f'; exit 1; }\n\
                echo score=$v\necho memory=$((v * 7))\n";
    project.write("eval.sh", eval).write("CLAUDE.md", "Use tabs. See docs/AGENTS.md\n").commit();
    project.write("AGENTS.md", "Keep it C99.\n").add_prose("Look at the cache first.");
    project.run();

    let first = project.noted("propose-1.txt");
    has(&first, &["cycle 1 of 6", "`score` higher", "500", "sh eval.sh", "value.txt", "memory=70"]);
    has(
        &first,
        &["no assembly", "memory <= 900", "Look at the cache", "Use tabs.", "Keep it C99."],
    );
    lacks(&first, &["What has been tried", "unseen", "ask_user"]);
    let last = project.noted("propose-6.txt");
    let section = |title: &str| last.split(title).nth(1).unwrap().split("\n\n").next().unwrap();
    has(section("Kept,"), &["cycle 1: Tile the loop → 20"]);
    has(section("Near misses"), &["cycle 3: Prefetch → 21, below min_gain"]);
    has(section("Not kept"), &["Unroll by 8 → 15, worse", "memory=105", "Use threads → crash"]);
    has(section("Not kept"), &["Mend the eval → rejected", "eval.sh"]);
    has(section("Notes from"), &["the cache is the limit"]);
    has(&last, &["memory=140", "5000\nSegfault at 0x1f"]);
    lacks(&last, &["\n2500\n", "unseen"]);
}

#[test]
fn a_prompt_shows_the_best_output_whole_notes_and_the_orders_among_long_rules() {
    let agent =
        r#"echo 20 > value.txt; echo "NOTE: $(seq -s ' ' 300) and so tiles win."; echo Tile"#;
    let project = project(agent, "cycles: 2\nagents: 1");
    let eval =
        "echo 'OPS: Operations per second'; seq -f 'step %g' 3000; echo score=$(cat value.txt)";
    let tour = |part| format!("The {part} folder holds a part of the project.\n\n").repeat(100);
    let rules = format!("{}Never use threads.\n\n{}", tour("first"), tour("second"));
    project.write("eval.sh", eval).write("AGENTS.md", &rules).run();
    let prompt = project.noted("propose-2.txt");
    has(&prompt, &["from the line `score=20`", "OPS: Operations per", "step 3000\nscore=20"]);
    has(&prompt, &["299 300 and so tiles win.", "Never use threads.", "count as one change"]);
    lacks(&prompt, &["OPS=Operations", "step 2999"]);
    let rules = prompt.split("rules>").nth(1).unwrap();
    assert!(rules.len() * 2 < prompt.len(), "{prompt}");
}

#[test]
fn a_new_comment_is_no_near_miss_and_the_tuners_failures_are_shown() {
    let agent = r#"case $UPSLOPE_CYCLE in
        1) echo '# luck' >> knob.sh; echo Reword ;;
        3) echo 'M=1 # luck' >> knob.sh; echo Unroll ;;
    esac"#;
    let project = project(agent, "");
    let agents = format!("agent: cmd:sh {}\nagent: tune", project.out.join("agent.sh").display());
    project.plan(&format!("file: knob.sh\ncycles: 5\nagents: 1\nmin_gain: 5\n{agents}"));
    let eval = "set -e; . ./knob.sh; [ $N != 3 ]; echo score=$((10 / N + $(grep -c luck knob.sh)))";
    project.write("knob.sh", "N=1  # tune: 1, 2, 3\n").write("eval.sh", eval).commit().run();
    let last = project.noted("propose-5.txt");
    let section = |title: &str| last.split(title).nth(1).unwrap().split("\n\n").next().unwrap();
    has(section("Near misses"), &["Unroll"]);
    lacks(section("Near misses"), &["Reword"]);
    has(section("the tuner tried"), &["N 1 → 2 → 5, worse", "N 1 → 3 → crash"]);
}

/// The journal of a short climb is drawn out to 1,999 cycles, since running them takes too long.
#[test]
fn the_prompt_at_cycle_2000_is_no_larger_than_at_200_and_still_has_what_matters() {
    let agent = r#"case $UPSLOPE_CYCLE in
        1) echo 500 > value.txt; echo 'The great leap' ;;
        2) echo 510 > value.txt; echo 'NOTE: mind the cache' ;;
        3) echo 511 > value.txt ;;
        4) echo 400 > value.txt ;;
        *) tool look_up_attempt '"cycle":"idea 77:"' > "$OUT/found" ;;
    esac"#;
    let project = project(agent, "cycles: 4\nmin_gain: 2\nagents: 1\nexplore: false");
    project.run();
    let path = project.root.join(".git/upslope/score/journal.jsonl");
    let prompt_at = |cycle: u32| {
        let mut journal = Journal::open(&path).unwrap().unwrap();
        for number in journal.state().cycles() + 1..cycle {
            let like = match number {
                _ if number % 6 == 0 => 2,
                _ if number % 5 == 0 => 3,
                _ => 4,
            };
            let description = format!("idea {number}: {}", "word ".repeat(55));
            let real = journal.state().rows[like].cycle.clone();
            let row = Cycle { number, attempt: number, description, ..real };
            journal.append(Event::Cycle(Box::new(row)), 0.0).unwrap();
        }
        project.upslope(&["run", "--cycles", &cycle.to_string()]).exits(0);
        project.noted(&format!("propose-{cycle}.txt"))
    };
    let (early, late) = (prompt_at(200), prompt_at(2000));
    assert!(
        late.len() < early.len() * 21 / 20 && late.len() < 20_000,
        "{} {}",
        early.len(),
        late.len()
    );
    has(&late, &["The great leap", "idea 1998:", "idea 1995:", "idea 1999:", "mind the cache"]);
    has(&late, &["worse: gain -110", "are not listed here"]);
    has(&project.noted("found"), &["cycle 77: idea 77:"]);
}

#[test]
fn a_direction_and_an_edit_to_the_prose_reach_the_next_proposal_but_a_key_does_not() {
    let project = project("[ $UPSLOPE_CYCLE = 1 ] && hold call; gain", "cycles: 3\nagents: 1");
    project.add_prose("Try tiling.");
    let running = project.spawn(&["run"]);
    project.held("call");
    project.upslope(&["steer", "-O3 is {{ off }} limits"]).exits(0);
    let plan = project.read("plan.md").replace("tiling", "packing");
    project.write("plan.md", &plan.replace("cycles: 3", "cycles: 1"));
    project.release("call");
    running.finish().exits(0);
    for later in ["propose-2.txt", "propose-3.txt"] {
        has(&project.noted(later), &["-O3 is {{ off }} limits", "Try packing."]);
        lacks(&project.noted(later), &["Try tiling."]);
    }

    project.upslope(&["steer", " "]).exits(2);
    project.upslope(&["steer", "Now try SIMD"]).exits(0).says("once you `upslope run` again");
    project.upslope(&["run", "--cycles", "4"]).exits(0);
    has(&project.noted("propose-4.txt"), &["limits\n- Now try SIMD"]);
}

#[test]
fn a_template_replaces_the_prompt_and_directions_still_arrive() {
    let project = Project::proposing(&["11", "12"], "prompt: mine.md");
    let template = "Raise {{ metric }} past {{ best }}.{% for n in range(2) %}!{% endfor %}\n\
                    {% for line in keeps %}{{ line }}{% endfor %}\n";
    project.write("mine.md", template).upslope(&["run", "--cycles", "1"]).exits(0);
    assert_eq!(project.noted("propose-1.txt"), "Raise score past 10.!!\n");
    project.upslope(&["steer", "Go gently"]).exits(0);
    project.upslope(&["run", "--cycles", "2"]).exits(0);
    has(&project.noted("propose-2.txt"), &["past 11.!!\ncycle 1: set 11", "- Go gently"]);
}

#[test]
fn a_faulty_template_stops_the_start_and_the_manual_lists_every_name() {
    let project = Project::proposing(&["11"], "prompt: mine.md");
    project.write("mine.md", "int a[1][1] = {{0;}};\n");
    project.upslope(&["run"]).exits(2).says("int a[1][1]").says("{% raw %}");
    project.write("mine.md", "{% if cycle > 50 %}{{ metrik }}{% endif %}");
    let refused = project.upslope(&["run"]).exits(2).says("`metrik`");
    assert!(project.rows().is_empty());

    let names = refused.text.split("can use are: ").nth(1).unwrap().trim().split(", ");
    let mut template = "{% include \"propose\" %}".to_owned();
    for name in names {
        has(include_str!("../../docs/agents.md"), &[&format!("`{name}`")]);
        template += &format!("{{{{ {name} }}}}");
    }
    project.write("mine.md", &template).run();
    has(&project.noted("propose-1.txt"), &["## How to work"]);
}
