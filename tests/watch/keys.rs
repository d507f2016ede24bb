use ratatui::crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use serde_json::json;
use upslope::cli::watch::AfterKey;

use crate::support::{Project, wait_until};
use crate::viewer::{Viewer, held, release};

#[test]
fn keys_answer_steer_pause_and_stop_a_climb() {
    let project = Project::new();
    let client = json!({"name": "test", "version": "1"});
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    let ask =
        json!({"name": "ask_user", "arguments": {"question": "May I use \u{1b}[31mthreads?"}});
    let requests = [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": ask}),
    ];
    std::fs::write(project.out.join("ask"), requests.map(|line| format!("{line}\n")).concat())
        .unwrap();
    project.plan("cycles: 9\nask: true\nagents: 1").agent(&format!(
        "if mv \"$OUT/ask\" \"$OUT/asked\"; then sh -c \"$UPSLOPE_MCP\" < \"$OUT/asked\"; fi\n\
         {}\necho 1$UPSLOPE_CYCLE > value.txt",
        held("go-$UPSLOPE_CYCLE")
    ));
    let climb = project.spawn(&["run"]);
    let mut viewer = Viewer::of(&project);

    viewer.sees("a answer");
    viewer.sees("May I use threads?");
    viewer.fits_any_size("a answer");
    viewer.types("a\n").sees("the text is empty");
    viewer.types("not quitz\x08e").sees("Answer: not quite");
    viewer.fits_any_size("Answer: ");
    viewer.types("\n");
    wait_until("the answer arrives", || project.noted("propose-1.txt").contains("not quite"));

    viewer.types("sforget this\x1bstry ");
    viewer.0.handle(&Event::Paste("tiles\nxy".into()));
    viewer.types("\np").sees(" pausing ");
    release(&project, "go-1");
    viewer.sees("p resume");
    viewer.sees(" paused ");
    assert_eq!(project.status()["state"], "paused");

    viewer.types("x").sees("Stop the climb");
    viewer.types("np");
    wait_until("the steer arrives", || project.noted("propose-2.txt").contains("try tiles xy"));
    assert!(!project.noted("propose-2.txt").contains("forget this"));

    let control_c = KeyEvent::new(KeyCode::Char('c'), KeyModifiers::CONTROL);
    assert_eq!(viewer.0.handle(&Event::Key(KeyCode::Char('q').into())), AfterKey::Leave);
    assert_eq!(viewer.types("s").0.handle(&Event::Key(control_c)), AfterKey::Leave);

    viewer.types("\x1bxy").sees(" stopping ");
    release(&project, "go-2");
    climb.finish().exits(0);
    assert_eq!(project.column("status"), ["keep", "keep"]);
    viewer.sees("stopped as asked");
}
