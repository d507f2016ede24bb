//! The page in headless Chromium.

use std::time::Duration;

use assert_cmd::Command;
use serde_json::{Value, json};
use upslope::import::{self, Hints};
use upslope::report::{self, Detail};

use crate::support::*;

/// What `browser.js` sees. A frame sets the width, since a window cannot be as narrow as a phone.
fn seen(page: &str, width: u32, dark: bool) -> Value {
    let outer = format!(
        r#"<meta charset="utf-8"><iframe width="{width}" height="500" src="framed.html"></iframe>
        <script>onmessage = (said) => (document.body.textContent = `SEEN${{said.data}}SEEN`)</script>"#
    );
    let folder = Folder::with("page.html", outer);
    folder.write("framed.html", format!("{page}<script>{}</script>", include_str!("browser.js")));
    let path = folder.0.path().display();
    let mut chromium = Command::new("chromium");
    chromium.timeout(Duration::from_secs(180));
    chromium.args(["--headless", "--disable-background-networking", "--dump-dom"]);
    chromium.arg("--virtual-time-budget=60000");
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
    let detail = |cycle| {
        Ok(match cycle {
            1 => Some(Detail { diff: "+x".repeat(400), output: HOSTILE.into() }),
            2 => Some(Detail { diff: format!("+{:x<80}", "UNROLL"), output: String::new() }),
            _ => None,
        })
    };
    for (rows, width, chart, dark) in [
        (5, 1200, "wide", false),
        (126, 1200, "wide", true),
        (126, 820, "medium", false),
        (126, 720, "medium", false),
        (126, 360, "narrow", false),
        (2000, 1200, "wide", false),
        (2000, 360, "narrow", true),
    ] {
        let log = climb(rows).replace("change 1 to", HOSTILE);
        let log =
            log.replace("abc1234\t137\tdiscard\tchange 3 ", "c0ffee012345\t\ttimeout\tchange 3 ");
        let log = log.replace("\t3\tgflops\thigher\t", "\t3\tgflops\thigher\ttimeout: after 5s");
        let log = import::parse("log.tsv", &log, &Hints::default()).unwrap();
        let mut seen =
            seen(&report::page_html(&log, &Default::default(), &detail).unwrap(), width, dark);
        let mut take = |key| seen.as_object_mut().unwrap().remove(key).unwrap();
        let labels: Vec<String> = serde_json::from_value(take("labels")).unwrap();
        let largest = ["start", "best", "↑40", "↑14.1", "↑10.3"];
        assert_eq!(
            labels[..labels.len().min(5)],
            largest[..if rows == 5 { 3 } else { 5 }],
            "{rows} rows, {width} px"
        );
        assert!(take("title").as_str().unwrap().starts_with("gflops: 100 → "));
        let expected = json!({
            "images": 0,
            "charts": [chart],
            "points": rows,
            "overlaps": 0,
            "sideways": false,
            "background": if dark { "rgb(13, 17, 22)" } else { "rgb(245, 247, 248)" },
            "listed": rows.min(50),
            "axis": ["cycle"],
            "eightyColumns": width > 360,
            "searched": [["1"], [], ["2"], ["3"]],
            "baselines": ["0"],
            "reasons": [["3"], "2"],
            "largestGain": "1",
            "tip": "#3 · timeout\nchange 3 to the inner loop of the kernel\nc0ffee012345 · timeout: after 5s",
            "jumped": ["row-1", true, ""],
            "back": [true, "keep"],
            "printed": rows,
        });
        assert_eq!(seen, expected, "{rows} rows, {width} px");
    }
}
