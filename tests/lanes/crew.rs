//! One script that plays every role, and a project for it to work on.

use std::fs;

use crate::support::{Outcome, Project, Row};

/// The task "Write x" is done by writing `x.txt`. A test's own lines run first, with the prompt in
/// `$prompt`, the task in `$task`, and in `$turn` how often this role has had this cycle.
const SCRIPT: &str = r#"
who=$1 role=$UPSLOPE_ROLE
echo "$who $role $UPSLOPE_CYCLE" >> "$OUT/calls"
turn=$(grep -c " $role $UPSLOPE_CYCLE\$" "$OUT/calls")
prompt=$OUT/$role-$UPSLOPE_CYCLE-$turn.txt
cat > "$prompt"
task=$(sed -n '/^<task>$/{n;p;}' "$prompt")
name=$(echo "$task" | cut -d' ' -f2)
approve() { echo '{"verdict": "approve", "reason": "fine"}'; exit; }
reject() { printf '{"verdict": "reject", "reason": "%s"}\n' "$1"; exit; }
await() { until [ -e "$OUT/$1" ]; do sleep 0.05; done; }
. "$OUT/own.sh"
case $role in
build | fix) echo "$name" > "$name.txt"; echo "wrote the file $name.txt" ;;
review) approve ;;
propose) echo $((10 + UPSLOPE_CYCLE)) > value.txt; echo "raise the value" ;;
*) echo "notes from $role" ;;
esac
"#;

pub const TWO_TASKS: &str = "- [ ] Write alpha\n- [ ] Write beta\n";
pub const TARGET: &str = "\n## Optimization Target\nfile: value.txt\neval: sh eval.sh\n\
                          metric: score\ndirection: higher\ncycles: 1\nname: build\n";

/// Its check fails if a file says "broken".
pub fn project(plan: &str, own: &str) -> Project {
    let project = Project::new();
    project.write("check.sh", "! grep broken *.txt\n");
    project.write("plan.md", &format!("# Plan\n\nBe brief.\n\n{plan}")).commit();
    project.script("crew.sh", SCRIPT);
    project.script("own.sh", own);
    project
}

pub trait Building {
    fn arguments(&self, more: &str) -> Vec<String>;
    fn build(&self, more: &str) -> Outcome;
    fn calls(&self) -> Vec<String>;
    fn subjects(&self) -> Vec<String>;
    fn files(&self) -> Vec<String>;
    fn built(&self, path: &str) -> String;
    fn task_rows(&self) -> Vec<Row>;
    fn statuses(&self) -> Vec<String>;
}

impl Building for Project {
    /// With the script in each role. `CREW` in `more` stands for it too.
    fn arguments(&self, more: &str) -> Vec<String> {
        let crew = format!("cmd:sh {}", self.out.join("crew.sh").display());
        let mut args = ["build", "plan.md", "--verify", "sh check.sh"].map(String::from).to_vec();
        for role in ["agent", "reviewer", "planner"] {
            args.extend([format!("--{role}"), format!("{crew} {role}")]);
        }
        args.extend(shlex::split(more).unwrap().iter().map(|arg| arg.replace("CREW", &crew)));
        args
    }

    fn build(&self, more: &str) -> Outcome {
        self.upslope(&self.arguments(more).iter().map(String::as_str).collect::<Vec<_>>())
    }

    /// Each as "who role cycle".
    fn calls(&self) -> Vec<String> {
        self.noted("calls").lines().map(str::to_owned).collect()
    }

    /// Of the commits on the branch, oldest first.
    fn subjects(&self) -> Vec<String> {
        let log = self.git(&["log", "--reverse", "--format=%s", "main..upslope/build"]);
        log.lines().map(str::to_owned).collect()
    }

    /// Those that the branch changes.
    fn files(&self) -> Vec<String> {
        let changed = self.git(&["diff", "--name-only", "main...upslope/build"]);
        changed.lines().map(str::to_owned).collect()
    }

    fn built(&self, path: &str) -> String {
        self.git(&["show", &format!("upslope/build:./{path}")])
    }

    fn task_rows(&self) -> Vec<Row> {
        let log = fs::File::open(self.folder.join("tmp/build_results.tsv")).unwrap();
        let mut rows = csv::ReaderBuilder::new().delimiter(b'\t').from_reader(log);
        rows.deserialize().map(Result::unwrap).collect()
    }

    /// Each as "task status".
    fn statuses(&self) -> Vec<String> {
        self.task_rows().iter().map(|row| format!("{} {}", row["task"], row["status"])).collect()
    }
}

pub fn count(calls: &[String], words: &str) -> usize {
    calls.iter().filter(|call| call.contains(words)).count()
}
