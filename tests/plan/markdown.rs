//! The ways people write a block all give the same plan.

use upslope::plan::{self, AgentSpec};

use crate::support::{BLOCK, Folder, load, with};

const LINES: &str = "file: kernel.c\neval: ./bench\nmetric: gflops\ndirection: higher\n";

#[track_caller]
fn assert_plain(markdown: &str) {
    let (plan, plain) = (load(markdown), load(BLOCK));
    assert_eq!((plan.target, plan.work), (plain.target, plain.work), "{markdown}");
    assert_eq!(plan.prose, "", "{markdown}");
}

#[test]
fn any_heading_starts_the_block() {
    for title in [
        "# Optimization Target",
        "###### optimization target",
        "## OPTIMISATION TARGET:",
        "##Optimization Target",
        "## Optimization Target ##",
        "## 3. Optimization Target (matmul)",
        "## 🎯 **Optimization Target**",
        "Optimization Target\n===",
        "Optimization Target\n-------------------",
        "**Optimization Target:**",
        "Optimization target:",
    ] {
        assert_plain(&format!("{title}\n{LINES}"));
        assert_plain(&format!("{title}\n\n{LINES}"));
    }
}

#[test]
fn any_decoration_of_the_lines_reads_the_same() {
    for form in [
        "- KEY: VALUE",
        "* **KEY**: `VALUE`",
        "+ **KEY:** VALUE",
        "1. __KEY__: \"VALUE\"",
        "`KEY`: 'VALUE'",
        "- `KEY: VALUE`",
        "**KEY: VALUE**",
        "KEY = “VALUE”",
        "KEY :\tVALUE  ",
        "KEY:VALUE",
        "- 🎯 **KEY:** VALUE",
        "\x1b[1mKEY\x1b[0m: VALUE",
        "KEY:\u{a0}VALUE",
        "> KEY: VALUE",
        "    KEY: VALUE",
        "KEY: VALUE<br>",
        "KEY: VALUE\n",
        "KEY: `VALUE` # as before",
        "KEY: `VALUE` (as before)",
        "KEY: VALUE <!-- as before -->",
        "KEY:\n  VALUE",
        "- KEY:\n  - `VALUE`",
        "| KEY | VALUE |",
    ] {
        for case in [str::to_lowercase, str::to_uppercase] {
            let lines = LINES.lines().map(|line| line.split_once(": ").unwrap());
            let lines =
                lines.map(|(k, v)| form.replace("VALUE", v).replace("KEY", &case(k)) + "\n");
            assert_plain(&format!("## Optimization Target\n{}", lines.collect::<String>()));
        }
    }
}

#[test]
fn fences_tables_and_rules_are_only_packaging() {
    assert_plain(&format!("## Optimization Target\n\n```yaml\n# the basics\n{LINES}```\n"));
    assert_plain(&format!("## Optimization Target\n~~~\n{LINES}~~~"));
    assert_plain(&format!("```markdown\n{BLOCK}```\n"));
    assert_plain(&format!("{BLOCK}---\n"));
    assert_plain(&format!("## Optimization Target\n{}", LINES.replacen('\n', "\\\n", 3)));
    assert_plain(
        "## Optimization Target\n| Name | Value | Why |\n|---|:-:|---|\n| **File** | `kernel.c` | hot |\n\
         | Eval | ./bench | |\n| Metric | gflops | |\n| Direction | Higher is better | |\n",
    );
    let piped = "## Optimization Target\nKey | Value\n--|--\nfile | kernel.c\neval | a \\| b | c\n\
                 metric | m\ndirection | min\n";
    assert_eq!(load(piped).target.unwrap().eval, "a | b | c");
}

#[test]
fn line_endings_and_encodings_make_no_difference() {
    let folder = Folder::new();
    let text = format!("Be quick, é.\n\n{BLOCK}constraints: one\n  two\n");
    let plain = folder.load(&text).unwrap();
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let little: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let big: Vec<u8> = windows.encode_utf16().flat_map(u16::to_be_bytes).collect();
    for bytes in [windows.into_bytes(), little, big, text.replace('\n', "\r").into_bytes()] {
        assert_eq!(folder.load(bytes).unwrap(), plain);
    }
}

#[test]
fn commands_keep_every_character() {
    for command in [
        r"pytest tests/*_a.py tests/*_b.py -k __x__ # all: of them",
        r#"awk '{print "t: " $1 * 2}' out | sed 's/\_/\*/' > /dev/null"#,
        r#""$CC" -O2 a.c && "./a.out""#,
        "echo `date` && echo `pwd`",
        "(cd sub && make) # twice (really)",
        "cd ..",
        "echo it’s \"“fine”\"",
    ] {
        for line in [format!("guard: {command}"), format!("- **Guard:** `` {command} ``")] {
            assert_eq!(with(&line).target.unwrap().guard.unwrap(), command);
        }
        let agents = with(&format!("agent: cmd:{command}")).work.proposers;
        assert_eq!(agents, [AgentSpec::Cmd(command.into())]);
    }
}

#[test]
fn a_command_can_run_over_several_lines() {
    for (lines, command) in [
        ("guard: make \\\n  -j2 \\\n  test: all", "make -j2 test: all"),
        ("guard: make &&\n  ./test", "make && ./test"),
        ("guard: |\n  make\n  # then\n    ./test", "make\n# then\n  ./test"),
        ("guard: >\n  make\n  test", "make test"),
        ("guard:\n```sh\nmake\n./test\n```", "make\n./test"),
        ("- guard:\n\n  ```\n  make\n  ./test\n  ```", "make\n./test"),
    ] {
        let plan = with(&format!("{lines}\ncycles: 4"));
        let target = plan.target.unwrap();
        assert_eq!((target.guard.unwrap().as_str(), target.cycles), (command, Some(4)));
        assert_eq!(plan.prose, "");
    }
}

#[test]
fn constraints_can_run_over_several_lines() {
    for (lines, rules) in [
        ("constraints: no threads,\nand no assembly", "no threads,\nand no assembly"),
        ("constraints: a\n  memory: under 1 GB", "a\nmemory: under 1 GB"),
        ("constraints:\n- file: keep its API\n- runs: 3", "- file: keep its API\n- runs: 3"),
        ("constraints:\n\n  1. a # b\n\n  2. c: d", "1. a # b\n2. c: d"),
        ("- **Constraints:**\n  - timeout: 5 s each\n    - b", "- timeout: 5 s each\n- b"),
        ("constraints: |\n  a\n  goal: 3", "a\ngoal: 3"),
        ("constraints: a\nconstraints: `b` or `c`", "a\n`b` or `c`"),
    ] {
        let plan = with(&format!("{lines}\ncycles: 4\n\nTry tiling."));
        assert_eq!(plan.work.constraints.unwrap(), rules);
        assert_eq!((plan.target.unwrap().cycles, plan.prose.as_str()), (Some(4), "Try tiling."));
    }
    assert_eq!(with("constraints:").work.constraints, None);
    assert_eq!(with("constraints: None").work.constraints, None);
}

#[test]
fn paths_can_be_listed_in_many_ways() {
    for value in [
        "kernel.c, src/util.c",
        "kernel.c src/util.c",
        "`kernel.c` and `src/util.c`.",
        "[\"kernel.c\", 'src/util.c']",
        "[kernel.c](kernel.c), src/util.c, # both",
        "\n  - kernel.c (the hot one)\n  - src/util.c",
        "kernel.c,\n  src/util.c",
        "kernel.c\nfile: src/util.c\nfile: kernel.c",
    ] {
        let plan = load(&BLOCK.replace("kernel.c", value));
        assert_eq!(plan.target.unwrap().files, ["kernel.c", "src/util.c"], "{value}");
    }
    for path in ["my file.c", "src/__init__.py", "**/*.{c,h}", "**/gen/**", "*test*", "src/", "."] {
        assert_eq!(load(&BLOCK.replace("kernel.c", path)).target.unwrap().files, [path]);
    }
}

#[test]
fn prose_around_the_keys_stays_prose() {
    for prose in [
        "Note: the kernel is memory-bound.",
        "Goal: beat the vendor library",
        "Goals:\n- speed\n- clarity",
        "Metric: what the bench prints last",
        "Keep in mind: caches are small.\nhttps://example.com/a",
        "- tiling: try 32\n- unrolling: by 4",
        "```\ngflops: 12.5\nname: matmul\n```",
        "| Metric | Value |\n|---|---|\n| gflops | 3 |",
        "### Ideas\nfile the edges off\n\n## Notes\ncycles: are wasted in the inner loop",
        "## Build\nRun `make`.\n\n```make\n# Build\nverify: all\n```",
        "For example:\n\n```\n## Optimization Target\nfile: other.c\n```",
    ] {
        let text = format!("# Faster\n\n{BLOCK}\n{prose}\n");
        let plan = load(&text);
        assert_eq!((plan.target, plan.build), (load(BLOCK).target, None), "{prose}");
        assert_eq!(plan.prose, format!("# Faster\n\n{prose}"));
        assert_eq!(plan::prose_of(&text), plan.prose);
    }
    assert_eq!(with("Note: it is memory-bound").prose, "Note: it is memory-bound");
}

#[test]
fn no_gate_is_lost_behind_prose_comments_or_a_subheading() {
    for between in [
        "\nSome words.\n\n",
        "# timeout: 5m\n",
        "# the gates\n# come next\n",
        "<!-- cycles: 2 -->\n",
        "\n### Gates\n\n",
        "\n---\n\n",
    ] {
        let plan = with(&format!("{between}guard: make test"));
        assert_eq!(plan.work.timeout, None);
        let target = plan.target.unwrap();
        assert_eq!(
            (target.guard.as_deref(), target.cycles),
            (Some("make test"), Some(30)),
            "{between}"
        );
    }
}

#[test]
fn the_prose_of_a_faulty_plan_shows_none_of_its_keys() {
    let text = format!("Before.\n\n{BLOCK}holdot: ./secret\n\nAfter.\n\n{BLOCK}");
    assert_eq!(plan::prose_of(&text), "Before.\n\nAfter.");
    assert_eq!(plan::prose_of("holdout = './secret'\n"), "");
    assert_eq!(plan::prose_of("holdot = './secret'\nmetric = 'm'\n"), "");
}

#[test]
fn a_build_block_stands_alone_or_beside_a_target() {
    let block = "## Build\nverify: make test\nlane: Mixed\ninterval: 2m\nagent: codex\n\n- [ ] verify: it\n";
    let plan = load(block);
    let build = plan.build.unwrap();
    assert_eq!((build.verify.as_str(), build.lane.as_str()), ("make test", "mixed"));
    assert_eq!(build.interval.unwrap().as_secs(), 120);
    assert_eq!((plan.target, plan.work.name.as_str()), (None, "build"));
    assert_eq!(plan.prose, "- [ ] verify: it");

    let both = load(&format!("{block}\n{}", BLOCK.replace("kernel.c", "yet-to-be-built.c")));
    assert_eq!(both.target.unwrap().files, ["yet-to-be-built.c"]);
    assert_eq!(
        (both.work.name.as_str(), both.work.proposers),
        ("gflops", vec![AgentSpec::Codex(None)])
    );
}
