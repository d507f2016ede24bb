// Runs inside the page: uses it as a reader would, and tells the page around it what it saw.
addEventListener("load", async () => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const shown = (selector) => all(selector).filter((element) => element.getClientRects().length);
  const ids = () => shown("tbody tr").map((row) => row.cells[0].textContent);
  const set = (id, value) => {
    const control = document.getElementById(id);
    control.value = value;
    for (const name of ["input", "change"]) control.dispatchEvent(new Event(name));
  };
  const found = (id, value) => {
    set(id, value);
    const rows = ids();
    set(id, "");
    return rows;
  };
  const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  const pause = () => new Promise((resume) => setTimeout(resume, 50));

  const [chart] = shown("svg.chart");
  const labels = shown(".label").map((label) => label.getBoundingClientRect());
  all("details").forEach((details) => (details.open = true));
  const code = all("#row-3 pre")[0];
  const seen = {
    title: document.title,
    images: all("img").length,
    charts: shown("svg.chart").map((svg) => svg.classList[1]),
    axis: shown(".counted").map((title) => title.textContent),
    points: chart.querySelectorAll("[data-row]").length,
    labels: shown(".label tspan").map((lead) => lead.textContent),
    overlaps: labels.filter((a) => labels.some((b) => a !== b && meet(a, b))).length,
    sideways: document.documentElement.scrollWidth > innerWidth,
    eightyColumns: code.scrollWidth <= code.clientWidth,
    background: getComputedStyle(document.body).backgroundColor,
    listed: ids().length,
    searched: ["ONERROR", "UNROLL", "#2", "c0ffee0123456789abcdef"].map((text) => found("search", text)),
    baselines: found("status", "baseline"),
    reasons: [found("why", "timeout"), found("search", "worse")[0]],
  };
  all("th button").find((button) => button.textContent === "Gain").focus();
  document.activeElement.click();
  seen.largestGain = ids()[0];

  const point = (name, position) => {
    const box = chart.querySelector(`[data-row="${position}"]`).getBoundingClientRect();
    chart.dispatchEvent(new PointerEvent(name, { clientX: box.x + box.width / 2, clientY: box.y + box.height / 2 }));
  };
  point("pointermove", 4);
  seen.tip = document.getElementById("tip").textContent;

  set("status", "keep");
  scrollTo(0, 120);
  await pause();
  const before = JSON.stringify([scrollY, ids()]);
  point("click", 1);
  seen.jumped = [document.activeElement.id, scrollY > 120, document.getElementById("status").value];
  await new Promise((resume) => {
    addEventListener("popstate", resume);
    history.back();
  });
  await pause();
  seen.back = [JSON.stringify([scrollY, ids()]) === before, document.getElementById("status").value];
  set("status", "");

  // A script cannot print, so the rules for paper are put in force on the screen.
  for (const { media } of document.styleSheets[0].cssRules) {
    if (media) media.mediaText = media.mediaText.replace(/^screen.*/, "not all").replace("print", "all");
  }
  seen.printed = ids().length;
  parent.postMessage(JSON.stringify(seen), "*");
});
