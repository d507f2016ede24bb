//! A job's output on the shared disk: both streams in order, in a file of bounded size.
//!
//! The file is a series of pieces: a byte for the stream, four for the length, then the data.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use tokio::io::{AsyncReadExt, BufReader};

use crate::error::{Doing, Result};
use crate::files::if_present;
use crate::process::{Sink, Stream};

const START_BYTES: usize = 60 << 20;
/// Held in memory until the job ends, where it counts against the job's allowance.
const END_BYTES: usize = 4 << 20;
/// What a piece costs beyond its data.
const OVERHEAD: usize = 32;

pub(super) struct Recorder {
    file: io::Result<File>,
    start_room: usize,
    end: VecDeque<(Stream, Vec<u8>)>,
    end_bytes: usize,
    end_limit: usize,
    dropped: [usize; 2],
}

impl Recorder {
    pub(super) fn create(path: &Path) -> io::Result<Recorder> {
        Recorder::with_limits(path, START_BYTES, END_BYTES)
    }

    fn with_limits(path: &Path, start_room: usize, end_limit: usize) -> io::Result<Recorder> {
        let file = Ok(File::create(path)?);
        Ok(Recorder {
            file,
            start_room,
            end: VecDeque::new(),
            end_bytes: 0,
            end_limit,
            dropped: [0; 2],
        })
    }

    pub(super) fn push(&mut self, stream: Stream, bytes: &[u8]) {
        if self.start_room > 0 {
            self.start_room = self.start_room.saturating_sub(bytes.len() + OVERHEAD);
            return self.write(stream, bytes);
        }
        self.end_bytes += bytes.len() + OVERHEAD;
        self.end.push_back((stream, bytes.to_vec()));
        while self.end_bytes > self.end_limit
            && let Some((stream, old)) = self.end.pop_front()
        {
            self.end_bytes -= old.len() + OVERHEAD;
            // The line that the start broke off is completed, or `loss: 12` could read `loss: 1`.
            let mut kept = 0;
            if self.dropped[stream as usize] == 0 {
                kept = line_length(&old).unwrap_or(0);
                self.write(stream, &old[..kept]);
                self.write(stream, if kept == 0 { "…\n".as_bytes() } else { b"" });
            }
            self.dropped[stream as usize] += (old.len() - kept).max(1);
        }
    }

    /// Writes the end of the output, and gives the first error of any write.
    pub(super) fn finish(mut self) -> io::Result<()> {
        let mut broken = self.dropped.map(|dropped| dropped > 0);
        for stream in [Stream::Out, Stream::Err] {
            if broken[stream as usize] {
                let megabytes = self.dropped[stream as usize].div_ceil(1 << 20);
                self.write(stream, format!("[… about {megabytes} MB left out …]\n").as_bytes());
            }
        }
        for (stream, bytes) in std::mem::take(&mut self.end) {
            // Likewise the rest of a line is left out, or `val_loss: 3` could read `loss: 3`.
            let skip = if broken[stream as usize] { line_length(&bytes) } else { Some(0) };
            if let Some(skip) = skip {
                broken[stream as usize] = false;
                self.write(stream, &bytes[skip..]);
            }
        }
        self.file?.sync_all()
    }

    fn write(&mut self, stream: Stream, bytes: &[u8]) {
        let piece = [&[stream as u8][..], &(bytes.len() as u32).to_be_bytes(), bytes].concat();
        if let Ok(file) = &mut self.file
            && !bytes.is_empty()
            && let Err(error) = file.write_all(&piece)
        {
            self.file = Err(error);
        }
    }
}

fn line_length(bytes: &[u8]) -> Option<usize> {
    bytes.iter().position(|byte| b"\r\n".contains(byte)).map(|at| at + 1)
}

/// Hands a recording to `sink`. That of a job that Slurm killed may be cut short, or missing.
pub(super) async fn replay(path: &Path, sink: &mut Sink<'_>) -> Result<()> {
    let action = format!("read {}", path.display());
    let Some(file) = if_present(tokio::fs::File::open(path).await).doing(&action)? else {
        return Ok(());
    };
    let mut file = BufReader::with_capacity(1 << 20, file);
    let mut bytes = Vec::new();
    loop {
        let piece = async {
            let stream = file.read_u8().await?;
            let length = file.read_u32().await?;
            bytes.clear();
            (&mut file).take(length.into()).read_to_end(&mut bytes).await?;
            io::Result::Ok(if stream == Stream::Out as u8 { Stream::Out } else { Stream::Err })
        };
        match piece.await {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Ok(()),
            stream => sink(stream.doing(&action)?, &bytes),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn through_the_spool(text: &str, piece: usize, start: usize, end: usize) -> String {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut recorder = Recorder::with_limits(file.path(), start, end).unwrap();
        text.as_bytes().chunks(piece).for_each(|bytes| recorder.push(Stream::Err, bytes));
        recorder.finish().unwrap();
        let mut all = Vec::new();
        let mut sink = |stream, bytes: &[u8]| {
            assert_eq!(stream, Stream::Err);
            all.extend_from_slice(bytes);
        };
        replay(file.path(), &mut sink).await.unwrap();
        String::from_utf8(all).unwrap()
    }

    #[tokio::test]
    async fn a_cut_never_makes_up_a_line() {
        let text: String = (1000..2000).map(|n| format!("val_loss: {n}\n")).collect();
        for piece in 1..70 {
            let kept = through_the_spool(&text, piece, 2000, 2000).await;
            assert!(kept.len() < 4200, "{piece}");
            assert!(kept.starts_with("val_loss: 1000\n") && kept.ends_with("val_loss: 1999\n"));
            for line in kept.lines() {
                assert!(text.lines().any(|real| real == line) || line.contains('…'), "{line}");
            }
        }
        assert_eq!(through_the_spool(&text, 1000, 8000, 9000).await, text);
    }
}
