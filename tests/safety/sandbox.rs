//! No way out of a copy leads to a write in the user's files, whichever sandbox there is.

use std::os::unix::fs::symlink;

use crate::support::Project;

#[path = "../support/sandboxes.rs"]
mod sandboxes;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Sandbox {
    Bubblewrap,
    Landlock,
    None,
}

/// A test for each sandbox.
macro_rules! under_each {
    ($($name:ident),*) => {$(
        mod $name {
            use super::{Sandbox, sandboxes};

            #[test]
            #[ignore = "needs bubblewrap"]
            fn bubblewrap() {
                super::$name(Sandbox::Bubblewrap);
            }

            #[test]
            fn landlock() {
                if sandboxes::has_landlock() {
                    super::$name(Sandbox::Landlock);
                }
            }

            #[test]
            fn none() {
                super::$name(Sandbox::None);
            }
        }
    )*};
}

under_each!(
    small_places_are_private_and_as_new_for_each_run,
    large_places_are_never_written_until_shared,
    the_checkout_is_not_written_by_its_absolute_path,
    home_and_temporary_folders_take_new_files,
    an_agent_cannot_read_environment_files,
    doctor_names_the_sandbox
);

/// It proposes 12 and 11. `$OUT/far` is neither in the checkout nor beside it.
fn project_under(sandbox: Sandbox, lines: &str) -> Project {
    let lines = format!("sandbox: {}\n{lines}", sandbox != Sandbox::None);
    let mut project = Project::proposing(&["12", "11"], &lines);
    project.sh("mkdir -p $OUT/far/store $OUT/bin");
    if sandbox == Sandbox::Landlock {
        let bin = project.out.join("bin");
        let path = std::env::var_os("PATH").unwrap();
        let folders = std::env::split_paths(&path).filter_map(|folder| folder.read_dir().ok());
        for program in folders.flatten().map(Result::unwrap) {
            let link = bin.join(program.file_name());
            if program.file_name() != "bwrap" && !link.is_symlink() {
                symlink(program.path(), link).unwrap();
            }
        }
        project.env.push(("PATH".into(), bin.display().to_string()));
    }
    project
}

const OUTSIDE: &str = "find ../store ../notes $OUT/far -type f -exec cksum {} + | sort";

fn small_places_are_private_and_as_new_for_each_run(sandbox: Sandbox) {
    let project = project_under(sandbox, "");
    project.sh(r#"far=$OUT/far; mkdir -p ../store ignored/deep $far/folder $far/deep
        for f in ../notes ../store/a $far/file $far/tracked $far/folder/a $far/deep/a $far/end $far/on
        do echo mine > $f; done
        printf 'ignored\nfile\n' > .gitignore
        ln -s $far/tracked tracked; ln -s $far/folder folder; ln -s ../store/a beside; ln -s $far/new new
        cat >> eval.sh <<'END'
for f in ../notes ../store/a ../store/on file tracked folder/a ignored/deep/link/a chain; do
    test "$(cat $f)" = mine; echo $value > $f; test "$(cat $f)" = $value
done
test "$(cat beside)" = $value
for f in new ../store/new folder/new; do test ! -e $f; echo $value > $f; done
END
        git add .; git commit -qm links
        ln -s $far/file file; ln -s $far/deep ignored/deep/link; ln -s $far/on ../store/on
        ln -s $far/end $far/middle; ln -s $far/middle first; ln -s first chain"#);
    project.agent(
        "set -e; for f in ../store/a tracked folder/a chain; do echo agent > $f; done
        echo $((13 - UPSLOPE_CYCLE)) > value.txt",
    );
    let before = project.sh(OUTSIDE);
    project.climbs(&["keep", "discard"]);
    assert_eq!(project.sh(OUTSIDE), before);
}

fn large_places_are_never_written_until_shared(sandbox: Sandbox) {
    let project = project_under(sandbox, "");
    project.sh("mkdir ../store; truncate -s 300M ../store/big $OUT/far/store/big
        echo mine | tee ../notes ../store/a $OUT/far/store/a > $OUT/far/further
        ln -s $OUT/far/further ../store/on; ln -s $OUT/far/store data; git add data; git commit -qm i
        echo 'for f in ../store/a ../store/new ../store/on data/a; do (echo x > $f) || true; done
        test -s ../store/big; test -s data/big' >> eval.sh");
    let small = OUTSIDE.replace("-type f", "-type f ! -name big");
    let before = project.sh(&small);
    let outcome = match sandbox {
        Sandbox::None => project.upslope(&["run"]).exits(1),
        _ => project.climbs(&["keep", "discard"]),
    };
    outcome.says("`share: ../store`").says("`share: data`");
    assert_eq!(project.sh(&small), before);
    assert_eq!(project.sh("find $HOME/.cache -name big"), "");

    project.upslope(&["run", "--fresh", "--share", "../store", "--share", "data"]).exits(0);
    assert_eq!(project.sh("cat ../store/new data/a"), "x\nx");
}

fn the_checkout_is_not_written_by_its_absolute_path(sandbox: Sandbox) {
    // Spelled out, and pieced together.
    for way in ["$(pwd)/notes", "\\$OUT/../my project/notes"] {
        let project = project_under(sandbox, "");
        project.sh(&format!(
            "echo mine > notes; echo \"(echo x >> \\\"{way}\\\") || true\" >> eval.sh"
        ));
        if sandbox == Sandbox::None {
            project.upslope(&["run"]).exits(3).says("a run has changed notes");
            assert!(project.rows().is_empty());
        } else {
            project.climbs(&["keep", "discard"]);
        }
    }
}

fn home_and_temporary_folders_take_new_files(sandbox: Sandbox) {
    let mut project = project_under(sandbox, "");
    // As usual, the home folder is above the checkout.
    let home = project.root.parent().unwrap();
    project.env.push(("HOME".into(), home.display().to_string()));
    let writes =
        "set -e; mkdir -p ~/.tool ~/.cache/tool; echo x > ~/.tool/a; echo x > ~/.cache/tool/a
        mv ~/.tool/a $(mktemp); grep -q mine ~/.settings; echo x >> $OUT/far/results";
    project.sh(&format!("echo mine > ~/.settings; echo '{writes}' >> eval.sh"));
    project.agent(&format!("{}\necho $((13 - UPSLOPE_CYCLE)) > value.txt", writes));
    project.climbs(&["keep", "discard"]);
    assert!(project.noted("far/results").lines().count() > 4);
}

fn an_agent_cannot_read_environment_files(sandbox: Sandbox) {
    let project = project_under(sandbox, "eval: cat .env svc/.env.local .envrc && sh eval.sh");
    project.sh("mkdir svc; echo A=hidden | tee .env svc/.env.local > $OUT/far/store/env
        ln -s $OUT/far/store/env .envrc; echo A=shown > .env.example");
    let others = match sandbox {
        Sandbox::None => String::new(),
        _ => format!("'{}' ../../base/my* ../../slot-0/my*", project.root.display()),
    };
    project.agent(&format!(
        "for top in . {others}; do
            (cd \"$top\" && cat .env svc/.env.local .envrc .env.example) >> $OUT/read
        done
        grep -rs A= ../.linked >> $OUT/read; echo $((13 - UPSLOPE_CYCLE)) > value.txt"
    ));
    project.climbs(&["keep", "discard"]);
    let read = project.noted("read");
    assert!(read.contains("shown") && !read.contains("hidden"), "{read}");
}

fn doctor_names_the_sandbox(sandbox: Sandbox) {
    project_under(sandbox, "").upslope(&["doctor"]).exits(0).says(match sandbox {
        Sandbox::Bubblewrap => "Sandbox   on, through bubblewrap",
        Sandbox::Landlock => "Sandbox   on, through Landlock",
        Sandbox::None => "Sandbox   off",
    });
}

#[test]
fn without_a_sandbox_the_user_may_still_edit_during_a_run() {
    let wait = "touch $OUT/running; until [ -e $OUT/go ]; do sleep 0.05; done";
    let project = project_under(Sandbox::None, &format!("eval: {wait}; sh eval.sh"));
    let running = project.spawn(&["run"]);
    project.awaits("running");
    project.sh("echo 99 > value.txt; echo new > notes; rm eval.sh; touch $OUT/go");
    running.finish().exits(0);
    assert_eq!(project.column("status"), ["keep", "discard"]);
}

#[test]
fn a_link_handed_out_under_a_sandbox_is_taken_back_without_one() {
    let project = Project::proposing(&["12", "13"], "");
    project.sh("mkdir ../store; truncate -s 300M ../store/big
        echo '(echo x > ../store/new) || true' >> eval.sh");
    project.upslope(&["run", "--cycles", "1"]).exits(0);
    project.upslope(&["run", "--cycles", "2", "--sandbox", "false"]).exits(0);
    assert_eq!(project.sh("ls ../store"), "big");
}

#[test]
fn a_baseline_is_told_when_the_sandbox_is_why_it_fails() {
    if !sandboxes::has_landlock() {
        return;
    }
    let sudo = "eval: grep -q 'NoNewPrivs:.*0' /proc/self/status || { echo 'sudo: no'; exit 1; }; sh eval.sh";
    project_under(Sandbox::Landlock, sudo).upslope(&["run"]).exits(1).says("`sandbox: false`");

    // The trial is as safe as the run, and a plain failure is not laid to the sandbox.
    let project = project_under(Sandbox::Landlock, "");
    project.sh("echo mine > notes; echo \"(echo x > '$(pwd)/notes') 2> /dev/null\" >> eval.sh");
    assert!(!project.upslope(&["run"]).exits(1).text.contains("`sandbox: false`"));
    assert_eq!(project.read("notes"), "mine\n");
}
