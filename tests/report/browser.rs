//! The page in headless Chromium.

use std::time::Duration;

use assert_cmd::Command;
use serde_json::{Value, json};
use upslope::import::{self, Hints};
use upslope::report::{self, Detail};

use crate::support::*;

/// What `browser.js` sees. A frame sets the width, since a window cannot be as narrow as a phone.
fn seen(page: &str, width: u32, dark: bool) -> Value {
    let framed = format!("{page}<script>{}</script>", include_str!("browser.js"));
    let outer = format!(
        r#"<meta charset="utf-8"><iframe width="{width}" height="900" srcdoc="{}"
        onload="document.body.textContent = this.contentDocument.documentElement.textContent"></iframe>"#,
        framed.replace('&', "&amp;").replace('"', "&quot;")
    );
    let folder = Folder::with("page.html", outer);
    let path = folder.0.path().display();
    let mut chromium = Command::new("chromium");
    chromium.timeout(Duration::from_secs(180));
    chromium.args(["--headless", "--disable-background-networking", "--dump-dom"]);
    // Chromium refuses to start as root with its own sandbox on.
    chromium.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    chromium.arg(format!("--blink-settings=preferredColorScheme={}", u8::from(!dark)));
    chromium.args([format!("--user-data-dir={path}/profile"), format!("file://{path}/page.html")]);
    let dom = String::from_utf8(chromium.assert().success().get_output().stdout.clone()).unwrap();
    serde_json::from_str(dom.split("SEEN").nth(1).expect("the script ran to its end")).unwrap()
}

#[test]
#[ignore = "needs chromium on PATH"]
fn the_page_works_at_every_size() {
    let long_line = "+x".repeat(400);
    let detail = |cycle| {
        Ok((cycle == 1).then(|| Detail { diff: long_line.clone(), output: HOSTILE.into() }))
    };
    for (rows, width, chart, dark) in [
        (5, 1200, "wide", false),
        (126, 1200, "wide", true),
        (126, 700, "medium", false),
        (126, 360, "narrow", false),
        (2000, 1200, "wide", false),
        (2000, 360, "narrow", true),
    ] {
        let log = climb(rows).replace("change 1 to", HOSTILE);
        let log = import::parse("log.tsv", &log, &Hints::default()).unwrap();
        let mut seen = seen(&report::page_html(&log, &detail).unwrap(), width, dark);
        let mut take = |key| seen.as_object_mut().unwrap().remove(key).unwrap();
        assert!(take("labels").as_u64().unwrap() >= 3, "{rows} rows, {width} px");
        assert!(take("title").as_str().unwrap().starts_with("gflops: 100 → "));
        let expected = json!({
            "images": 0,
            "charts": [chart],
            "points": rows,
            "overlaps": 0,
            "sideways": false,
            "background": if dark { "rgb(13, 17, 22)" } else { "rgb(245, 247, 248)" },
            "listed": rows.min(50),
            "searched": ["1"],
            "baselines": ["0"],
            "largestGain": "1",
            "tip": "#0 · baseline · 100\nchange 0 to the inner loop of the kernel",
            "focused": "row-1",
        });
        assert_eq!(seen, expected, "{rows} rows, {width} px");
    }
}
