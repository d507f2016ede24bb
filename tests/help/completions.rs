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
