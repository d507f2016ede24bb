//! Real `sshd` processes on loopback, each with its own files, processes and address.
#![allow(dead_code, reason = "the benchmark uses a part")]

use std::fs;
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{Project, wait_until};

/// A host sees neither the project nor its home folder, and none of this machine's ssh settings.
const BOOT: &str = r#"set -e
mount -t tmpfs none "$HIDDEN"
mount -t tmpfs none /run && mkdir /run/sshd
mount -t tmpfs none /etc/ssh
mount --bind passwd /etc/passwd
mount --bind /dev/null /etc/profile
[ ! -e more ] || . ./more
[ ! -d bin ] || mount --bind bin /usr/bin
exec /usr/sbin/sshd -D -e -f "$PWD/config""#;

pub struct Host {
    pub name: String,
    /// The login's home folder, which the test can read too.
    pub home: PathBuf,
    address: String,
    folder: tempfile::TempDir,
    hidden: PathBuf,
    server: Option<Child>,
}

pub fn are_at_hand() -> bool {
    std::env::var_os("UPSLOPE_TEST_HOSTS").is_some()
}

/// The plan's line for these hosts.
pub fn runner(project: &Project, hosts: &[&Host]) -> String {
    let names: Vec<&str> = hosts.iter().map(|host| &*host.name).collect();
    format!("runner: ssh -F {} {}", project.out.join("ssh_config").display(), names.join(" "))
}

fn run(program: &str, args: &[&str]) -> String {
    let output = Command::new(program).args(args).output().unwrap();
    assert!(output.status.success(), "{program}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

fn new_key(file: &std::path::Path) -> String {
    run("ssh-keygen", &["-q", "-t", "ed25519", "-N", "", "-C", "", "-f", file.to_str().unwrap()]);
    fs::read_to_string(file.with_extension("pub")).unwrap()
}

impl Host {
    /// One that the project's `ssh_config` names, knows and may log in to.
    pub fn start(project: &Project, name: &str) -> Host {
        let mut host = Host::new(project, name);
        host.boot();
        host
    }

    /// One whose programs are BusyBox's and no others.
    pub fn start_with_busybox(project: &Project, name: &str) -> Host {
        let mut host = Host::new(project, name);
        let bin = host.folder.path().join("bin");
        fs::create_dir(&bin).unwrap();
        fs::copy("/usr/bin/busybox", bin.join("busybox")).unwrap();
        for program in run("busybox", &["--list"]).lines().filter(|name| *name != "busybox") {
            std::os::unix::fs::symlink("busybox", bin.join(program)).unwrap();
        }
        host.boot();
        host
    }

    fn new(project: &Project, name: &str) -> Host {
        assert!(are_at_hand(), "run this through .ci/ssh");
        static LAST: AtomicU8 = AtomicU8::new(1);
        let address = format!("127.9.0.{}", LAST.fetch_add(1, Relaxed));
        let folder = tempfile::tempdir().unwrap();
        let (top, out) = (folder.path().canonicalize().unwrap(), project.out.display());
        let home = top.join("it's home");
        fs::create_dir_all(home.join("bin")).unwrap();
        fs::write(top.join("users"), new_key(&project.out.join(format!("key-{name}")))).unwrap();
        let known = format!("{address} {}", new_key(&top.join("key")));
        fs::write(project.out.join(format!("known-{name}")), known).unwrap();
        let accounts =
            format!("root:*:0:0::{}:/bin/sh\nsshd:*:99:99::/run/sshd:\n", home.display());
        fs::write(top.join("passwd"), accounts).unwrap();
        let server = format!(
            "ListenAddress {address}\nHostKey {top}/key\nAuthorizedKeysFile {top}/users\n\
             StrictModes no\nPidFile none\nKexAlgorithms curve25519-sha256\n\
             SetEnv \"PATH={top}/it's home/bin:/usr/bin\"\n",
            top = top.display()
        );
        fs::write(top.join("config"), server).unwrap();
        let client = format!(
            "Host {name}\nHostName {address}\nBindAddress {address}\nUser root\n\
             IdentityFile {out}/key-{name}\nIdentitiesOnly yes\nIdentityAgent none\n\
             UserKnownHostsFile {out}/known-{name}\nGlobalKnownHostsFile /dev/null\n"
        );
        fs::write(project.out.join("ssh_config"), project.noted("ssh_config") + &client).unwrap();
        let hidden = project.root.parent().unwrap().to_owned();
        Host { name: name.into(), home, address, folder, hidden, server: None }
    }

    pub fn boot(&mut self) {
        let log = self.folder.path().join("log");
        let mut command = Command::new("unshare");
        command.args(["--mount", "--pid", "--mount-proc", "--kill-child", "sh", "-c", BOOT]);
        command.current_dir(self.folder.path()).env("HIDDEN", &self.hidden).stdin(Stdio::null());
        let server =
            self.server.insert(command.stderr(fs::File::create(&log).unwrap()).spawn().unwrap());
        wait_until("sshd listens", || {
            assert_eq!(server.try_wait().unwrap(), None, "{}", fs::read_to_string(&log).unwrap());
            TcpStream::connect((&*self.address, 22)).is_ok()
        });
    }

    /// As when its power fails.
    pub fn halt(&mut self) {
        if let Some(mut server) = self.server.take() {
            server.kill().unwrap();
            server.wait().unwrap();
        }
    }

    /// Boots it again with a cache folder of this size.
    pub fn shrink_disk(&mut self, size: &str) {
        self.halt();
        let script =
            format!("(cd it* && mkdir .cache && mount -t tmpfs -o size={size} none .cache)");
        fs::write(self.folder.path().join("more"), script).unwrap();
        self.boot();
    }

    /// No packet gets through, and neither end is told.
    pub fn cut_link(&self) {
        run("ip", &["route", "add", "blackhole", &self.address, "table", "local"]);
    }

    pub fn mend_link(&self) {
        run("ip", &["route", "del", "blackhole", &self.address, "table", "local"]);
    }

    /// The id and the command of each process on it, but for the server that listens.
    pub fn processes(&self) -> Vec<(i32, String)> {
        let table = run("ps", &["-Aww", "-o", "pid=,ppid=,stat=,args="]);
        let rows: Vec<Vec<&str>> =
            table.lines().map(|row| row.split_whitespace().collect()).collect();
        let mut family = vec![self.server.as_ref().unwrap().id().to_string()];
        let mut found = Vec::new();
        while let Some(parent) = family.pop() {
            for row in rows.iter().filter(|row| row[1] == parent && !row[2].starts_with('Z')) {
                family.push(row[0].to_owned());
                found.push((row[0].parse().unwrap(), row[3..].join(" ")));
            }
        }
        found.split_off(1)
    }

    /// The ids of its processes whose command starts so.
    pub fn running(&self, start: &str) -> Vec<i32> {
        let fitting =
            self.processes().into_iter().filter(|(_, command)| command.starts_with(start));
        fitting.map(|(id, _)| id).collect()
    }

    pub fn kill(&self, start: &str) {
        let ids = self.running(start);
        assert!(!ids.is_empty(), "no {start} in {:?}", self.processes());
        for id in ids {
            // One may end with another.
            _ = kill_process(Pid::from_raw(id).unwrap(), Signal::KILL);
        }
    }

    /// A file in its home folder; empty if nothing wrote it.
    pub fn noted(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.home.join(name)).unwrap_or_default()).into_owned()
    }

    pub fn write(&self, name: &str, text: &str) {
        use std::os::unix::fs::PermissionsExt;
        let file = self.home.join(name);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(&file, text).unwrap();
        fs::set_permissions(file, fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Each climb's folder on it.
    pub fn copies(&self) -> Vec<PathBuf> {
        let folders = fs::read_dir(self.home.join(".cache/upslope/ssh")).into_iter().flatten();
        folders.map(|entry| entry.unwrap().path()).collect()
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.halt();
    }
}
