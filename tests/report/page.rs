//! The page and the chart as files.

use std::cell::RefCell;

use upslope::error::Error;
use upslope::import::{self, Hints};
use upslope::report::{self, Detail, Handover, Log, Plot};

use crate::support::*;

fn log(text: &str) -> Log {
    import::parse("log.tsv", text, &Hints::default()).unwrap()
}

#[test]
fn the_page_goes_beside_the_log_and_loads_nothing() {
    let folder = Folder::with("tmp/optimize_results.tsv", fixture("own.tsv"));
    assert_eq!(folder.prints(&["report"]), "Wrote tmp/optimize_results.html\n");
    let page = folder.read("tmp/optimize_results.html");
    assert_says(&page, "<title>latency: 101 → 77, 23.8% better</title>");
    assert_eq!(page.matches("<tr id=").count(), 6);
    for fetch in ["src=", "<link", "url(", "@import", "http:", "https:"] {
        assert!(!page.contains(fetch), "{fetch}");
    }
    folder.prints(&["report"]);
}

#[test]
fn it_overwrites_neither_the_log_nor_a_page_it_did_not_write() {
    let folder = Folder::with("results.tsv", fixture("own.tsv"));
    folder.write("results.html", "mine");
    assert_says(&folder.refuses(&["report"]), "not an upslope report");
    assert_says(&folder.refuses(&["report", "-o", "results.tsv"]), "end the name in .html");
    folder.write("log.html", fixture("own.tsv"));
    assert_says(&folder.refuses(&["report", "log.html", "-o", "./log.html"]), "is the log itself");
    assert_eq!(folder.read("results.html"), "mine");
    assert_eq!(
        [folder.read("results.tsv"), folder.read("log.html")],
        [fixture("own.tsv"), fixture("own.tsv")]
    );
}

#[test]
fn an_svg_name_gives_the_chart_alone_with_a_point_for_each_attempt() {
    let folder = Folder::with("results.tsv", climb(126));
    folder.prints(&["report", "-o", "docs/chart.svg"]);
    let chart = folder.read("docs/chart.svg");
    assert!(chart.starts_with("<svg xmlns="));
    assert_eq!(chart.matches("data-row=").count(), 126);
    assert_says(&chart, "change 1 to the inner loop");
}

#[test]
fn outliers_do_not_flatten_the_scale() {
    let log = log(&(fixture("crash-as-zero.tsv") + "a7b8c9d\t900\t8.0\tdiscard\tdiverged\n"));
    let plot = Plot::of(&log, log.focus()).unwrap();
    assert!(plot.height(2.5) - plot.height(2.25) > 0.5, "{plot:?}");
    assert!(plot.height(900.0) > 1.0);
}

#[test]
fn one_kept_leap_does_not_flatten_the_rest_of_the_climb() {
    for leap in [1900.0, 190_000.0] {
        let log =
            log(&format!("{}\tabc1234\t{leap}\tkeep\tleap\t5\t70\tgflops\thigher\t\n", climb(70)));
        let plot = Plot::of(&log, log.focus()).unwrap();
        assert!(
            plot.height(leap) > 1.0 && plot.height(200.0) - plot.height(100.0) > 0.5,
            "{plot:?}"
        );
    }
}

#[test]
fn text_from_the_log_and_the_journal_is_escaped() {
    let own = fixture("own.tsv").replace("reuse the buffer", HOSTILE).replace("worse", HOSTILE);
    let log = log(&own.replace("latency", "<img>").replace("\tms\t", "\t<img>\t"));
    let detail = |_| Ok(Some(Detail { diff: format!("+{HOSTILE}"), output: HOSTILE.into() }));
    let page = report::page_html(&log, &Default::default(), &detail).unwrap();
    assert_says(&page, "<ins>+&lt;/script&gt;");
    assert_eq!(page.matches("</script>").count(), 1);
    for file in [page, report::chart_svg(&log).unwrap()] {
        assert!(!file.contains("<img") && !file.contains('\x1b'));
    }
}

#[test]
fn the_page_stays_small_and_gives_its_room_to_the_keeps() {
    let asked = RefCell::new(Vec::new());
    let detail = |cycle| {
        asked.borrow_mut().push(cycle);
        Ok(Some(Detail { diff: "+<<<<\n".repeat(50_000), output: "&".repeat(100_000) }))
    };
    let page = report::page_html(&log(&climb(8000)), &Default::default(), &detail).unwrap();
    assert!(page.len() < 8 << 20, "{}", page.len());
    assert!(!asked.borrow().is_empty() && asked.borrow().iter().all(|cycle| cycle % 7 == 1));
    assert_says(&page, "5000 of 8000");
    assert_says(&page, "upslope show CYCLE");
}

#[test]
fn a_cut_diff_says_so_and_names_the_command_that_has_the_rest() {
    let diff = |cycle| "+a line of code\n".repeat(if cycle == 2 { 5000 } else { 5 });
    let detail = |cycle| Ok(Some(Detail { diff: diff(cycle), output: String::new() }));
    let handover = Handover { climb: Some(("night".into(), "upslope/night".into())), next: None };
    let page = report::page_html(&log(&climb(4)), &handover, &detail).unwrap();
    assert_eq!(page.matches("is cut").count(), 1);
    assert_says(&page, "<ins>+a line of code</ins> </pre><p class=\"aside\">The diff is cut here.");
    assert_says(&page, "<code>upslope show 2 --name night</code>");
}

#[test]
fn it_says_why_the_headline_and_the_chart_differ() {
    let page = |log: &str| Folder::with("results.tsv", log).prints(&["report", "-o", "-"]);
    assert_says(
        &page(&fixture("own.tsv")),
        "version gave 82 ms. The headline&#x27;s 77 ms comes from fresh runs",
    );
    assert!(!page(&climb(9)).contains("fresh runs"));
}

#[test]
fn a_baseline_that_was_logged_as_a_keep_is_never_counted_as_one() {
    let log = "loss,status\n3,keep\n2,keep\n4,discard\n1,keep\n";
    let page = Folder::with("results.tsv", log).prints(&["report", "-o", "-"]);
    assert_says(&page, "<dd>2 of 3</dd>");
    assert_says(&page, "4: 2 keep, 1 baseline, 1 discard");
    assert_eq!(page.matches(">keep</span>").count(), 2);
}

#[test]
fn a_journal_that_cannot_be_read_is_an_error() {
    let failed = report::page_html(&log(&climb(3)), &Default::default(), &|_| {
        Err(Error::failed("no journal"))
    });
    assert_eq!(failed.unwrap_err().cause, "no journal");
}
