//! Scripted agents, and ways to watch and hold them.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::Value;

use crate::support::{Project, wait_until};

/// Shell functions for every script here.
const LIBRARY: &str = r#"
# How many times `tick NAME` has been called, this time included.
tick() { echo >> "$OUT/$1.ticks"; wc -l < "$OUT/$1.ticks" | tr -d ' '; }
# Says that it is here, and waits for `Scripted::release`.
hold() { echo $$ > "$OUT/$1.held"; until [ -e "$OUT/$1.go" ] || [ ! -d "$OUT" ]; do sleep 0.05; done; }
gain() { echo $((10 + UPSLOPE_CYCLE)) > value.txt; echo "gain $UPSLOPE_CYCLE"; }
mcp() {
    client='"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}'
    printf '%s\n' '{"jsonrpc":"2.0","id":1,"method":"initialize","params":{'"$client"'}}' \
        '{"jsonrpc":"2.0","method":"notifications/initialized"}' \
        '{"jsonrpc":"2.0","id":2,"method":"'"$1"'","params":'"$2"'}' | sh -c "$UPSLOPE_MCP" | tail -n 1
}
tool() { mcp tools/call '{"name":"'"$1"'","arguments":{'"$2"'}}'; }
"#;

const CLAUDE: &str = r#"
case $1 in
    --version) echo '9.9.9 (scripted)'; exit ;;
    auth) [ -e "$OUT/logged-out" ] && echo '{"loggedIn": false}'; exit 0 ;;
esac
case $* in *--upslope-rehearsal) echo "error: unknown option '--upslope-rehearsal'" >&2; exit 1 ;; esac
call=$(tick claude)
cat > "$OUT/claude-$call.txt"
echo "$*" > "$OUT/claude-$call.args"
echo '{"type":"system","subtype":"init","model":"scripted-1","tools":["Read","Edit"]}'
usage='"usage":{"input_tokens":900,"output_tokens":100}'
think() { echo '{"type":"assistant","message":{"id":"m","content":[],'$usage'}}'; }
# Text, then dollars.
answer() { echo '{"type":"result","result":"'"$1"'","total_cost_usd":'$2','$usage'}'; exit; }
better() { echo $((10 + call)) > value.txt; answer "change $call" $1; }
# HTTP status, then text.
refuse() { echo '{"type":"result","is_error":true,"api_error_status":'$1',"result":"'"$2"'"}'; exit 1; }
# Seconds until the reset.
limit() {
    echo $(($(date +%s) + $1)) > "$OUT/reset"
    echo '{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":'$(cat "$OUT/reset")'}}'
    refuse 429 'You have hit your limit'
}
"#;

pub fn with_library(script: &str) -> String {
    format!("{LIBRARY}{script}")
}

/// A project with this agent and these further lines in its plan.
pub fn project(agent: &str, lines: &str) -> Project {
    let project = Project::new();
    project.agent(&with_library(agent)).plan(lines);
    project
}

/// A project whose agent is a `claude` that runs `script`.
pub fn with_claude(script: &str, lines: &str) -> Project {
    let mut project = Project::new();
    project.install("claude", &with_library(&format!("{CLAUDE}{script}")));
    project.plan(&format!("agent: claude\nreviewer: none\nagents: 1\n{lines}"));
    project
}

pub trait Scripted {
    /// Puts a shell script first on the PATH.
    fn install(&mut self, name: &str, script: &str);
    /// Waits for a script to reach `hold NAME`, and returns its process id.
    fn held(&self, name: &str) -> String;
    fn release(&self, name: &str);
    fn ticks(&self, name: &str) -> usize;
    /// Waits for `status` to give this state, and returns it all.
    fn reaches(&self, state: &str) -> Value;
    /// The content of each of the journal's events of this kind.
    fn events(&self, kind: &str) -> Vec<Value>;
    /// Adds to the plan, below its block.
    fn add_prose(&self, prose: &str);
}

impl Scripted for Project {
    fn install(&mut self, name: &str, script: &str) {
        let bin = self.out.join("bin");
        fs::create_dir_all(&bin).unwrap();
        fs::write(bin.join(name), format!("#!/bin/sh\n{script}\n")).unwrap();
        fs::set_permissions(bin.join(name), fs::Permissions::from_mode(0o755)).unwrap();
        let path = format!("{}:{}", bin.display(), std::env::var("PATH").unwrap());
        self.env.push(("PATH".into(), path));
    }

    fn held(&self, name: &str) -> String {
        let file = format!("{name}.held");
        wait_until(&file, || self.noted(&file).ends_with('\n'));
        self.noted(&file).trim().to_owned()
    }

    fn release(&self, name: &str) {
        fs::write(self.out.join(format!("{name}.go")), "").unwrap();
    }

    fn ticks(&self, name: &str) -> usize {
        self.noted(&format!("{name}.ticks")).len()
    }

    fn reaches(&self, state: &str) -> Value {
        let mut status = Value::Null;
        wait_until(state, || {
            std::thread::sleep(std::time::Duration::from_millis(60));
            status = self.status();
            status["state"] == state
        });
        status
    }

    fn events(&self, kind: &str) -> Vec<Value> {
        let journal = self.read(".git/upslope/score/journal.jsonl");
        let records = journal.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        records.filter_map(|record| record["event"].get(kind).cloned()).collect()
    }

    fn add_prose(&self, prose: &str) {
        self.write("plan.md", &format!("{}\n## Hints\n\n{prose}\n", self.read("plan.md")));
    }
}

#[track_caller]
pub fn has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}

#[track_caller]
pub fn lacks(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(!text.contains(part), "{part:?} is in:\n{text}");
    }
}

/// One figure or word of `ps` for each process, by process id.
pub fn processes(field: &str) -> Vec<(i32, String)> {
    let format = format!("{field}=");
    let args = ["-A", "-ww", "-o", "pid=", "-o", &format];
    let listed = std::process::Command::new("ps").args(args).output().unwrap().stdout;
    let parse = |line: &str| {
        let (pid, value) = line.trim().split_once(' ')?;
        Some((pid.parse().ok()?, value.trim().to_owned()))
    };
    String::from_utf8_lossy(&listed).lines().filter_map(parse).collect()
}

/// A process and all below it.
pub fn family(root: u32) -> Vec<i32> {
    let (parents, mut family) = (processes("ppid"), vec![root as i32]);
    let mut next = 0;
    while let Some(parent) = family.get(next).map(i32::to_string) {
        family.extend(parents.iter().filter(|(_, of)| *of == parent).map(|(pid, _)| pid));
        next += 1;
    }
    family
}
