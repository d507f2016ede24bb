//! Agents that are missing, logged out or of the wrong version, played by small scripts.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use upslope::agent::{self, Failure};
use upslope::error::Kind;
use upslope::plan::AgentSpec;

use crate::support::{Project, alone, ask, home, put, set};

/// Leaves nothing on the PATH but a shell, `sleep` and these scripts.
fn install(scripts: &[(&str, &str)]) {
    fs::create_dir_all(home("bin")).unwrap();
    for tool in ["sh", "sleep"] {
        symlink(upslope::process::which(tool).unwrap(), home("bin").join(tool)).unwrap();
    }
    for (name, script) in scripts {
        let path = home("bin").join(name);
        put(&path, &format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(path, Permissions::from_mode(0o755)).unwrap();
    }
    set("PATH", home("bin").to_str().unwrap());
}

#[test]
fn a_missing_or_logged_out_agent_gives_the_fix_and_the_alternatives() {
    alone(async {
        install(&[(
            "codex",
            "[ $1 = --version ] || { echo Not logged in >&2; exit 1; }; echo 1.0",
        )]);
        let project = Project::new();
        let check = async |spec| agent::backend(&spec).check(&project.path("")).await;
        assert_eq!(agent::first_installed(), Some(AgentSpec::Codex(None)));

        let missing = check(AgentSpec::Claude(Some("opus".into()))).await.unwrap_err();
        assert_eq!(missing.kind, Kind::Halted);
        assert_eq!(missing.cause, "`claude` is not installed, or not on the PATH");
        let fix = missing.fix.unwrap();
        assert!(fix.starts_with("run `npm install -g @anthropic-ai/claude-code"), "{fix}");
        let fix = agent::alternatives(&AgentSpec::Claude(Some("opus".into())));
        assert!(fix.starts_with("`codex` (installed), `gemini` (not installed)"), "{fix}");
        assert!(fix.contains("`tune`") && fix.contains("`cmd:"), "{fix}");

        let logged_out = check(AgentSpec::Codex(None)).await.unwrap_err();
        assert!(logged_out.fix.unwrap().starts_with("log in with `codex login`"));
        set("CODEX_API_KEY", "made-up");
        assert_eq!(check(AgentSpec::Codex(None)).await.unwrap(), "1.0");
        put(&home(".codex/config.toml"), "model =");
        assert!(check(AgentSpec::Codex(None)).await.unwrap_err().cause.contains("config.toml"));
    });
}

#[test]
fn a_codex_login_is_neither_displaced_nor_sent_to_the_api_server() {
    alone(async {
        let script = r#"[ $1 = login ] && { echo "$STATUS"; exit; }
            case "$OPENAI_BASE_URL $*" in *127.0.0.1*) to=api;; *) to=own;; esac
            item='{"type":"agent_message","text":"key='$CODEX_API_KEY' to='$to'"}'
            echo '{"type":"item.completed","item":'$item'}'
            printf '{"type":"turn.completed"}'"#;
        install(&[("codex", script)]);
        set("OPENAI_BASE_URL", "http://127.0.0.1/v1");
        let project = Project::new();
        for (status, own_key, api_key, expected) in [
            ("Logged in using ChatGPT", "", "paid", "key= to=own"),
            ("Logged in using ChatGPT", "", "", "key= to=own"),
            ("Not logged in", "codex", "paid", "key=codex to=own"),
            ("Not logged in", "", "paid", "key=paid to=api"),
        ] {
            set("STATUS", status);
            set("CODEX_API_KEY", own_key);
            set("OPENAI_API_KEY", api_key);
            let reply = ask(&AgentSpec::Codex(None), project.call()).await;
            assert_eq!((reply.failure, &*reply.text, reply.usage.tokens), (None, expected, None));
        }
    });
}

#[test]
fn a_program_of_another_version_halts_and_one_that_lingers_is_ended() {
    alone(async {
        install(&[
            ("gemini", "echo 'Unknown argument: skip-trust' >&2; exit 1"),
            ("claude", r#"echo Welcome; echo '{"type":"result","result":"Done"}'; sleep 600"#),
        ]);
        let project = Project::new();
        let old = ask(&AgentSpec::Gemini(None), project.call()).await.failure;
        assert!(matches!(&old, Some(Failure::NeedsPerson(why)) if why.contains("npm install")));
        let lingering = ask(&AgentSpec::Claude(None), project.call()).await;
        assert_eq!((lingering.failure, &*lingering.text), (None, "Done"));
    });
}

#[test]
fn options_that_a_version_refuses_fail_its_check() {
    alone(async {
        let script = |option: &str, complaint: &str| {
            format!("case $* in *{option}*) echo \"{complaint}\" >&2; exit 1;; esac; echo 1.0")
        };
        install(&[
            ("claude", &script("--restricted", "error: unknown option '--restricted'")),
            ("codex", &script("sleep_tool", "Error: Unknown feature flag: sleep_tool")),
            ("gemini", &script("--skip-trust", "Unknown arguments: skip-trust")),
        ]);
        set("GEMINI_API_KEY", "made-up");
        let project = Project::new();
        for spec in [AgentSpec::Claude(None), AgentSpec::Codex(None), AgentSpec::Gemini(None)] {
            let error = agent::backend(&spec).check(&project.path("")).await.unwrap_err();
            assert_eq!(error.kind, Kind::Halted);
            assert!(error.cause.contains("does not take upslope's options"), "{error}");
        }
    });
}

#[tokio::test]
async fn only_a_plainly_missing_command_fails_its_check() {
    let project = Project::new();
    let check = async |command: &str| {
        agent::backend(&AgentSpec::Cmd(command.into())).check(&project.path("copy/app")).await
    };
    for fine in
        ["sh x", "cd sub && ./x", "A=1 x", "if true; then x; fi", "$AGENT", "f () { :; }; f"]
    {
        assert!(check(fine).await.is_ok(), "{fine}");
    }
    for (command, state) in [
        ("no-such-agent --fast", "`no-such-agent` was not found"),
        ("'./my agent'", "`./my agent` was not found"),
        ("./a.txt", "is not executable"),
        ("a.txt", "is not on the PATH"),
    ] {
        assert!(check(command).await.unwrap_err().cause.ends_with(state), "{command}");
    }
}
