//! A run on a host starts from what it would here, and only what differs crosses the link.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;

use crate::hosts::Host;
use crate::support::Project;
use crate::{add_options, on_a_host, plan};

/// Fails on any trace of an earlier run, and leaves many.
const MESSY: &str = r#"
for trace in left ../beside "$TMPDIR/left" pipe ~/.cache/mine; do [ ! -e "$trace" ]; done
[ "$(wc -c < made/large)" -eq 2000000 ]; [ "$(cat made/small)" = made ]; [ "$(cat notes/input)" = mine ]
mkdir -p left/locked; head -c 2000000 /dev/zero > left/large; chmod 0 left/locked; ln -s / left/link
ln left/large left/again; mkfifo pipe; touch ../beside "$TMPDIR/left"; mkdir ~/.cache/mine
echo more >> made/large; rm made/small
echo "$v" >> ~/runs"#;
const MESSY_LINES: &str = "setup: mkdir made && head -c 2000000 /dev/zero > made/large && \
    echo made > made/small && echo once >> ~/setups\n\
    guard: test -s left/large -a -e \"$TMPDIR/left\"";

fn each_run_starts_clean(project: &Project, host: &Host) {
    project.write(".gitignore", "notes\n").write("notes/input", "mine\n");
    plan(project, &[host], 3, MESSY, MESSY_LINES);
    let before = project.users_work();
    project.run();
    assert_eq!(project.column("status"), ["keep", "discard", "crash"]);
    assert_eq!(project.best("value.txt"), "12");
    assert!(host.noted("runs").contains("12\n"));
    // For the slot, and at most for each closing copy.
    assert!((1..=3).contains(&host.noted("setups").lines().count()), "{}", host.noted("setups"));
    assert_eq!(project.users_work(), before);
}

#[test]
#[ignore = "needs sshd; see .ci/ssh"]
fn each_run_starts_from_the_commit_the_inputs_and_setup() {
    let project = Project::proposing(&["12", "11", "broken"], "");
    each_run_starts_clean(&project, &Host::start(&project, "box"));
}

#[test]
#[ignore = "needs sshd; see .ci/ssh"]
fn a_host_needs_no_more_than_busybox() {
    let project = Project::proposing(&["12", "11", "broken"], "");
    each_run_starts_clean(&project, &Host::start_with_busybox(&project, "box"));
}

#[test]
#[ignore = "needs sshd; see .ci/ssh"]
fn a_run_that_doctors_an_input_is_rejected_and_an_old_output_is_withheld() {
    let eval = r#"
if [ $v = 20 ]; then cp -p data.txt "$TMPDIR/was"; echo b > data.txt; touch -r "$TMPDIR/was" data.txt
else [ "$(cat data.txt)" = a ]; fi
if [ $v = 30 ]; then cp data.txt "$TMPDIR/was"; cp "$TMPDIR/was" data.txt; fi
[ -e model ] || echo $v > model
v=$(cat model)"#;
    let (project, _host) = on_a_host(&["20", "30"], eval, "");
    project.write("data.txt", "a\n").write(".gitignore", "model\n").commit().write("model", "99\n");
    project.run().says("The eval makes model for itself");
    assert_eq!(project.column("status"), ["rejected", "keep"]);
    assert!(project.column("reason")[0].contains("data.txt"));
    assert_eq!(project.rows()[0]["metric"], "10");
}

/// Counts the bytes that ssh is given and gives.
fn meter(project: &mut Project) -> impl Fn() -> (u64, u64) + use<> {
    let out = project.out.clone();
    let ssh = format!(
        "#!/bin/bash\ncase $1 in -G) exec /usr/bin/ssh \"$@\";; esac\nexec /usr/bin/ssh \"$@\" < <(tee -a {0}/up) > >(tee -a {0}/down)\n",
        out.display()
    );
    project.write("../out/bin/ssh", &ssh);
    let path = format!("{}/bin:{}", out.display(), std::env::var("PATH").unwrap());
    project.env.push(("PATH".into(), path));
    move || ["up", "down"].map(|name| fs::metadata(out.join(name)).unwrap().len()).into()
}

#[test]
#[ignore = "needs sshd; see .ci/ssh"]
fn the_project_is_sent_once_and_large_products_stay_on_the_host() {
    let eval = "[ $(wc -c < input) -eq 1500000 ]; [ $(wc -c < made) -eq 5000000 ]; cp made product";
    let setup = "slots: 2\nsetup: head -c 5000000 /dev/urandom > made && echo once >> ~/setups";
    let (mut project, host) = on_a_host(&["11", "12", "13"], eval, setup);
    project.write("input", &"x".repeat(1_500_000)).commit();
    let bytes = meter(&mut project);
    project.upslope(&["run", "--cycles", "2"]).exits(0);
    project.upslope(&["run", "--cycles", "3"]).exits(0);
    assert_eq!(project.best("value.txt"), "13");
    let (up, down) = bytes();
    assert!((1_500_000..2_200_000).contains(&up) && down < 1_000_000, "{up} up, {down} down");
    // A restart takes up a slot's copy as it is.
    assert!(host.noted("setups").lines().count() <= 6, "{}", host.noted("setups"));

    project.upslope(&["clean"]).exits(0).says("Removed box:");
    assert_eq!(host.copies(), [""; 0].map(std::path::PathBuf::from));
}

#[test]
#[ignore = "needs sshd; see .ci/ssh"]
fn warm_paths_are_filled_once_for_all_hosts_and_shares_are_the_hosts_own() {
    let project = Project::proposing(&["11", "12"], "");
    let hosts = ["a", "b"].map(|name| Host::start(&project, name));
    let eval = r#"mkdir -p cache
[ -e cache/download ] || { head -c 1200000 /dev/zero > cache/download; echo $v >> ~/downloads; }
[ $(wc -c < cache/download) -eq 1200000 ]; [ ! -e data/local ]
cat data/set ../beside/set far/set > /dev/null; echo $v >> data/seen; sleep 0.2"#;
    let far = tempfile::tempdir().unwrap();
    fs::create_dir(far.path().join("far")).unwrap();
    fs::write(far.path().join("far/set"), "").unwrap();
    let lines =
        format!("warm: cache\nshare: data, ../beside, {}/far\nagents: 2", far.path().display());
    plan(&project, &[&hosts[0], &hosts[1]], 2, eval, &lines);
    project.write("data/local", "");
    project.upslope(&["run"]).exits(2).says("`share: data` is not on a").says("~/data");
    for host in &hosts {
        host.write("data/set", "");
        host.write("beside/set", "");
    }
    project.run();
    assert_eq!(project.best("value.txt"), "12");
    assert!(hosts.iter().all(|host| !host.noted("data/seen").is_empty()));
    assert_eq!(hosts.map(|host| host.noted("downloads")), ["10\n", ""]);
}

#[test]
#[ignore = "needs sshd; see .ci/ssh"]
fn environment_files_variables_and_virtualenvs_stay_here_unless_named() {
    let eval = "env > ~/env; find .. | sort > ~/files; cat ../data/set; grep -rh secret- .. > ~/found || :";
    let (mut project, host) = on_a_host(&["9"], eval, "slots: gpu:3");
    project.write(".gitignore", ".env*\n.venv\n").commit();
    project.write(".env", "A=secret-one\n").write(".env.box", "A=secret-two\n");
    project.write("../data/set", "").write("../data/.env", "A=secret-three\n");
    project.write("../value/other-project", "secret-four\n").write(".venv/pyvenv.cfg", "");
    project.write("../keys/real", "A=secret-five\n");
    symlink(project.root.join("../keys/real"), project.root.join(".env.linked")).unwrap();
    let variables = [("MY_TOKEN", "secret-six"), ("WANTED", "it's $(one)\nline")];
    project.env.extend(variables.map(|(name, value)| (name.into(), value.into())));
    project.env.push(("PYTHONPATH".into(), "/only/here".into()));
    add_options(&project, "-o 'SendEnv=WANT* .env.box'");
    project.run().says("Not sent: .env, .env.linked;").says("Not sent: .venv;");

    let found = host.noted("found");
    let found: Vec<&str> = found.lines().filter(|line| !line.contains("grep")).collect();
    assert_eq!(found, ["A=secret-two"]);
    assert!(!host.noted("files").contains(".venv"));
    let env = host.noted("env");
    assert!(env.contains("WANTED=it's $(one)\nline\n") && env.contains("CUDA_VISIBLE_DEVICES=3\n"));
    assert!(!env.contains("MY_TOKEN") && !env.contains("/only/here"), "{env}");
}

#[test]
#[ignore = "needs sshd; see .ci/ssh"]
fn names_and_commands_stay_text() {
    let eval = r#"[ "$(cat odd/* odd/.??* | tr -d '\n')" = xxxxxxxx ]; [ ! -e made ]
mkdir made; cp -R odd/. made; printf '\036%s' "$1" > ~/word"#;
    let line = r#"eval: sh eval.sh "it's \$(touch ~/ran) é""#;
    let (project, host) = on_a_host(&["11"], eval, line);
    let long = "n".repeat(200);
    let names: [&[u8]; 8] = [
        b"$(touch ran)",
        b"it's \"so\"",
        b"-rf",
        b"new\nline",
        b"\xff\\n",
        b"a|b*",
        b"..\n",
        long.as_bytes(),
    ];
    fs::create_dir(project.root.join("odd")).unwrap();
    for name in names {
        fs::write(project.root.join("odd").join(OsStr::from_bytes(name)), "x\n").unwrap();
    }
    project.commit().run();
    assert_eq!(project.column("status"), ["keep"]);
    assert_eq!(host.noted("word"), "\x1eit's $(touch ~/ran) é");
    assert_eq!(project.outcome("find", &[host.home.to_str().unwrap(), "-name", "ran"]).stdout, "");
}

#[test]
#[ignore = "needs sshd; see .ci/ssh"]
fn a_changed_file_is_dated_by_the_hosts_clock() {
    let eval = "[ $v = 10 ] || [ $(stat -c %Y value.txt) -gt $(cat ~/last) ]; date +%s > ~/last";
    let (project, host) = on_a_host(&["9"], eval, "");
    host.write("bin/date", "#!/bin/sh\nexec /usr/bin/date -d '+1 hour' \"$@\"\n");
    project.run();
    assert_eq!(project.column("status"), ["discard"]);
}

#[test]
#[ignore = "needs sshd; see .ci/ssh"]
fn a_faster_host_makes_no_keep() {
    let project = Project::proposing(&["9", "8", "7", "6", "11"], "");
    let hosts = ["slow", "fast"].map(|name| Host::start(&project, name));
    hosts[0].write("speed", "1");
    hosts[1].write("speed", "5");
    let eval = "echo $v >> ~/runs; sleep 0.2; v=$((v * $(cat ~/speed)))";
    plan(&project, &[&hosts[0], &hosts[1]], 5, eval, "agents: 2");
    project.run();
    assert!(hosts[1].noted("runs").lines().any(|value| value.len() == 1));
    assert_eq!(project.column("status").iter().filter(|status| *status == "keep").count(), 1);
    assert_eq!(project.best("value.txt"), "11");
}
