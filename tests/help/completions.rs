use std::process::Command;

const UPSLOPE: &str = env!("CARGO_BIN_EXE_upslope");

#[test]
fn each_shell_gets_the_commands_and_flags_that_help_shows() {
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        let output = Command::new(UPSLOPE).args(["completions", shell]).output().unwrap();
        let script = String::from_utf8(output.stdout).unwrap();
        assert!(output.status.success(), "{shell}");
        assert!(script.contains("watch") && script.contains("min-gain"), "{shell}");
        assert!(!script.contains("mcp"), "{shell} offers a hidden command");
    }
}

#[test]
fn bash_completes_a_command_and_a_flag() {
    let script = r#"eval "$("$0" completions bash)"
        COMP_WORDS=(upslope wa) COMP_CWORD=1; _upslope upslope wa upslope; echo "${COMPREPLY[@]}"
        COMP_WORDS=(upslope run --fr) COMP_CWORD=2; _upslope upslope --fr run; echo "${COMPREPLY[@]}""#;
    let output = Command::new("bash").args(["-c", script, UPSLOPE]).output().unwrap();
    assert_eq!(String::from_utf8(output.stdout).unwrap(), "watch\n--fresh\n");
}

#[test]
fn a_closed_pipe_is_no_failure() {
    for args in [&["completions", "bash"][..], &["--help"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = Command::new(UPSLOPE).args(args).stdout(writer).output().unwrap();
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]), "{args:?}");
    }
}

/// In a new home folder with one file, runs the line that the help gives for `shell`, then types
/// `line` and a tab into that shell, and waits until its screen has `wanted`.
fn screen_after(shell: &str, line: &str, wanted: &str) -> String {
    let home = tempfile::tempdir().unwrap();
    std::fs::write(home.path().join("only-file.md"), "").unwrap();
    let folder = std::path::Path::new(UPSLOPE).parent().unwrap().display().to_string();
    let run = |program: &str, args: &[&str]| {
        let mut command = Command::new(program);
        command.args(args).current_dir(home.path()).env_clear().env("HOME", home.path());
        let output = command.env("PATH", format!("{folder}:/usr/bin:/bin")).output().unwrap();
        assert!(output.status.success(), "{program} {args:?}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    let help = run("upslope", &["completions", "--help"]);
    let install = help.lines().find_map(|line| line.strip_prefix(&format!("  {shell}  "))).unwrap();
    run(shell, &["-c", install]);
    // Debian's own .bashrc does this for a new user.
    let bashrc = ". /usr/share/bash-completion/bash_completion\n";
    std::fs::write(home.path().join(".bashrc"), bashrc).unwrap();

    let socket = home.path().join(".tmux").display().to_string();
    let tmux = |args: &[&str]| run("tmux", &[&["-S", &socket], args].concat());
    tmux(&["new-session", "-d", "-x", "200", shell, "-i"]);
    tmux(&["send-keys", line, "Tab", " END"]);
    let mut screen = String::new();
    for _ in 0..600 {
        screen = tmux(&["capture-pane", "-p"]);
        if screen.lines().any(|line| line.contains(wanted) && line.contains("END")) {
            break;
        }
        std::thread::sleep(std::time::Duration::from_millis(50));
    }
    tmux(&["kill-server"]);
    assert!(screen.contains(wanted), "{shell}: no {wanted:?} in\n{screen}");
    screen
}

#[test]
#[ignore = "needs zsh, fish, bash-completion and tmux"]
fn the_printed_lines_install_completions_that_offer_files_only_for_paths() {
    for shell in ["bash", "zsh", "fish"] {
        screen_after(shell, "upslope run --direction hi", "--direction higher");
        screen_after(shell, "upslope build --lane mix", "--lane mixed");
        screen_after(shell, "upslope run --file only", "--file only-file.md");
        for flag in
            ["run --direction", "summary --direction", "run --agent", "build --lane", "show --name"]
        {
            // The second tab's result shows that the first has been dealt with.
            let line = format!("upslope {flag} only\t; upslope wat");
            let screen = screen_after(shell, &line, "upslope watch");
            assert!(!screen.contains("only-file"), "{shell} {flag}:\n{screen}");
        }
    }
}
