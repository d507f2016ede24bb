//! The words after `runner: ssh`, and the slots that its hosts give.

use super::{RunnerSpec, SlotSpec, Work};
use crate::error::{Error, Result};

/// The letters of ssh's options that take a value.
const WITH_VALUE: &str = "BbcDEeFIiJLlmOoPpQRSWw";
/// With these ssh runs no command, or does not pass bytes on as they are.
const UNSUPPORTED: &str = "fGNnOQstVW";
const EXAMPLE: &str = "write ssh's options and then the hosts, as in `ssh -p 2222 me@box1 me@box2`";

pub(super) fn runner(words: Vec<String>) -> Result<RunnerSpec> {
    let (mut options, mut words) = (Vec::new(), words.into_iter().peekable());
    while let Some(option) = words.next_if(|word| word.starts_with('-')) {
        if option == "--" {
            break;
        }
        let valued = option.find(|letter| WITH_VALUE.contains(letter));
        let letters = &option[..valued.map_or(option.len(), |at| at + 1)];
        if let Some(letter) = letters.chars().find(|letter| UNSUPPORTED.contains(*letter)) {
            return Err(Error::usage(format!("`runner: ssh` cannot work with -{letter}"))
                .fix("remove that option"));
        }
        let takes_next = valued.is_some() && letters.len() == option.len();
        options.push(option);
        options.extend(takes_next.then(|| words.next()).flatten());
    }
    // As in the plan's other lists, commas may part them.
    let names = words.flat_map(|word| Vec::from_iter(word.split(',').map(str::to_owned)));
    let hosts: Vec<String> = names.filter(|name| !name.is_empty()).collect();
    for (place, host) in hosts.iter().enumerate() {
        if host.starts_with('-') {
            return Err(Error::usage(format!("{host} is no host: options come before the hosts"))
                .fix(EXAMPLE));
        }
        if hosts[..place].contains(host) {
            return Err(Error::usage(format!("`runner: ssh` names {host} twice"))
                .fix("name it once; `slots` says how many runs go on at a time"));
        }
    }
    match hosts.is_empty() {
        true => Err(Error::usage("`runner: ssh` names no host").fix(EXAMPLE)),
        false => Ok(RunnerSpec::Ssh { options, hosts }),
    }
}

impl Work {
    /// Whether evals run where this machine's files are not.
    pub fn is_on_hosts(&self) -> bool {
        matches!(self.runner, RunnerSpec::Ssh { .. })
    }

    /// Slots take the hosts in turn. Each host has one at least, and each GPU that `slots` names.
    pub(super) fn spread_over_hosts(mut self) -> Work {
        let RunnerSpec::Ssh { hosts, .. } = &self.runner else { return self };
        if self.slots.iter().any(|slot| slot.gpu.is_some()) {
            let on_each = |slot| std::iter::repeat_n(slot, hosts.len());
            self.slots = self.slots.into_iter().flat_map(on_each).collect();
        }
        self.slots.resize(self.slots.len().max(hosts.len()), SlotSpec { gpu: None });
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hosts_begin_where_ssh_would_find_the_first() {
        let words = "-4p 22 -oUser=nt -i -N -CJgate a me@b,c".split(' ').map(String::from);
        let Ok(RunnerSpec::Ssh { options, hosts }) = runner(words.collect()) else { panic!() };
        assert_eq!(options, ["-4p", "22", "-oUser=nt", "-i", "-N", "-CJgate"]);
        assert_eq!(hosts, ["a", "me@b", "c"]);
    }
}
