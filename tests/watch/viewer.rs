//! The view on ratatui's test backend.

use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::crossterm::event::{Event, KeyCode};
use upslope::cli::watch::{AfterKey, Watch};
use upslope::journal::Home;
use upslope::repo::Repo;

use crate::support::{Project, wait_until};

pub struct Viewer(pub Watch);

/// A line of shell that waits for `release`.
pub fn held(name: &str) -> String {
    format!("until [ -e \"$OUT/{name}\" ]; do sleep 0.05; done")
}

pub fn release(project: &Project, name: &str) {
    std::fs::write(project.out.join(name), "").unwrap();
}

impl Viewer {
    pub fn of(project: &Project) -> Viewer {
        wait_until("the climb begins", || !project.status().is_null());
        let homes = Home::list(&Repo::open(&project.root).unwrap()).unwrap();
        Viewer(Watch::attach(homes[0].clone()).unwrap())
    }

    pub fn at(&mut self, width: u16, height: u16) -> String {
        let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
        terminal.draw(|frame| self.0.draw(frame)).unwrap();
        let rows = terminal.backend().buffer().content.chunks(width.max(1).into());
        rows.map(|row| row.iter().map(|cell| cell.symbol()).collect::<String>() + "\n").collect()
    }

    /// The screen at 80×24, once it has `words`.
    #[track_caller]
    pub fn sees(&mut self, words: &str) -> String {
        let mut screen = String::new();
        wait_until(&format!("{words:?} is shown"), || {
            self.0.refresh().unwrap();
            let now = self.at(80, 24);
            if now != screen {
                println!("{now}");
                screen = now;
            }
            screen.contains(words)
        });
        screen
    }

    /// `\n` is Enter, `\x1b` Esc and `\x08` Backspace.
    #[track_caller]
    pub fn types(&mut self, keys: &str) -> &mut Self {
        for key in keys.chars() {
            self.presses(match key {
                '\n' => KeyCode::Enter,
                '\x1b' => KeyCode::Esc,
                '\x08' => KeyCode::Backspace,
                key => KeyCode::Char(key),
            });
        }
        self
    }

    #[track_caller]
    pub fn presses(&mut self, key: KeyCode) -> &mut Self {
        assert_eq!(self.0.handle(&Event::Key(key.into())), AfterKey::Stay);
        self
    }

    /// From nothing at all to a wall; wherever there is a line for it, the way out is shown.
    pub fn fits_any_size(&mut self, way_out: &str) {
        for width in [0, 1, 2, 9, 20, 31, 41, 80, 300] {
            for height in (0..16).chain([24, 100]) {
                let screen = self.at(width, height);
                assert!(width < 31 || height < 2 || screen.contains(way_out), "{screen}");
            }
        }
    }
}
