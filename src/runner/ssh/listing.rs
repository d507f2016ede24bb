//! What a host says is in a room. Times are nanoseconds by the host's clock.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

use serde::{Deserialize, Serialize};

pub(super) const SECOND: i64 = 1_000_000_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Kind {
    File,
    Folder,
    Link,
    /// A pipe, a socket or a device.
    Other,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Found {
    pub kind: Kind,
    pub mode: u32,
    has_other_names: bool,
    pub size: u64,
    pub inode: u64,
    pub modified: i64,
    pub changed: i64,
    pub read: i64,
}

impl Found {
    /// Whether nothing has written to it, `now` that it is seen again. uv and pnpm link a package's
    /// files into each environment, which moves their change time in all the others.
    pub(super) fn is_still(&self, now: &Found) -> bool {
        let looks = |is: &Found| (is.mode, is.size, is.inode, is.modified);
        self.kind == now.kind
            && (self.kind == Kind::Folder
                || looks(self) == looks(now)
                    && (self.has_other_names || self.changed == now.changed))
    }
}

#[derive(Debug, PartialEq)]
pub(super) enum Extent {
    /// There is no such room.
    Absent,
    All,
    /// Only what differs from the listing before.
    Changes,
}

pub(super) struct Listing {
    /// The host's clock, in seconds.
    pub time: i64,
    pub extent: Extent,
    /// By the path from the room.
    pub present: Vec<(OsString, Found)>,
    /// What is no longer as it was, and may be in `present` as it is now.
    pub outdated: Vec<OsString>,
}

impl Listing {
    pub(super) fn parse(reply: &[u8]) -> Option<Listing> {
        let mut lines = reply.strip_suffix(b"\n")?.split(|&byte| byte == b'\n');
        let time = str::from_utf8(lines.next()?).ok()?.parse().ok()?;
        let extent = match lines.next()? {
            b"absent" => Extent::Absent,
            b"all" => Extent::All,
            b"changes" => Extent::Changes,
            _ => return None,
        };
        let mut listing = Listing { time, extent, present: Vec::new(), outdated: Vec::new() };
        for line in lines.filter(|line| !line.ends_with(b"|.") || line.contains(&b'/')) {
            match line.split_first()? {
                (b'+', line) => listing.present.push(entry(line)?),
                (b'-', line) => listing.outdated.push(entry(line)?.0),
                _ => return None,
            }
        }
        Some(listing)
    }
}

/// None also for a path that would lead out of the room.
pub(super) fn entry(line: &[u8]) -> Option<(OsString, Found)> {
    let mut fields = line.splitn(8, |&byte| byte == b'|');
    let mut field = || str::from_utf8(fields.next()?).ok();
    let rights = field()?.as_bytes();
    let kind = match rights.first()? {
        b'-' => Kind::File,
        b'd' => Kind::Folder,
        b'l' => Kind::Link,
        _ => Kind::Other,
    };
    let bits = rights.get(1..10)?.iter().map(|letter| u32::from(!b"-ST".contains(letter)));
    let found = Found {
        kind,
        mode: bits.fold(0, |mode, bit| mode << 1 | bit),
        has_other_names: field()? != "1",
        size: field()?.parse().ok()?,
        inode: field()?.parse().ok()?,
        modified: time(field()?)?,
        changed: time(field()?)?,
        read: time(field()?)?,
    };
    let (mut path, mut rest) = (Vec::new(), fields.next()?.strip_prefix(b"./")?);
    while let Some((&first, others)) = rest.split_first() {
        let (byte, after) =
            rest.strip_prefix(b"//n/").map_or((first, others), |after| (b'\n', after));
        path.push(byte);
        rest = after;
    }
    let is_name = |part: &[u8]| !matches!(part, b"" | b"." | b"..") && !part.contains(&0);
    path.split(|&byte| byte == b'/').all(is_name).then(|| (OsString::from_vec(path), found))
}

/// From `1700000000.25`, or `2023-11-14 22:13:20.25 +0000`.
pub(super) fn time(text: &str) -> Option<i64> {
    if let Some((date, offset)) = text.rsplit_once(' ') {
        let at: jiff::Timestamp = format!("{date}{offset}").parse().ok()?;
        return Some(at.as_nanosecond().clamp(0, i64::MAX.into()) as i64);
    }
    let (seconds, fraction) = text.split_once('.').unwrap_or((text, ""));
    let nanoseconds: i64 = format!("{fraction:0<9.9}").parse().ok()?;
    Some(seconds.parse::<i64>().ok()?.saturating_mul(SECOND).saturating_add(nanoseconds))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_systems_line_gives_the_same() {
        let times =
            ["1700000000.2500000000", "2023-11-14 22:13:20.250000000 +0000", "1700000000.25"];
        for time in times {
            let line = format!("-rwsr-S---|1|5|9|{time}|{time}|{time}|./a|b///n/c");
            let (path, found) = entry(line.as_bytes()).unwrap();
            assert_eq!(path, "a|b/\nc");
            assert_eq!((found.mode, found.changed), (0o740, 1_700_000_000_250_000_000));
        }
    }

    #[test]
    fn no_path_leads_out_of_the_room() {
        for path in ["/etc/a", "./../a", ".//etc", "./a/../../b", "./", "./a/./b"] {
            assert_eq!(entry(format!("-rw-r--r--|1|5|9|1|1|1|{path}").as_bytes()), None, "{path}");
        }
    }
}
