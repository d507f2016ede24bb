// Runs inside the page: uses it as a reader would, and writes down what it saw.
addEventListener("load", () => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const shown = (selector) => all(selector).filter((element) => element.getClientRects().length);
  const ids = () => shown("tbody tr").map((row) => row.cells[0].textContent);
  const set = (id, value, event) => {
    document.getElementById(id).value = value;
    document.getElementById(id).dispatchEvent(new Event(event));
    return ids();
  };
  const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

  const [chart] = shown("svg.chart");
  const labels = shown(".label").map((label) => label.getBoundingClientRect());
  all("details").slice(0, 4).forEach((details) => (details.open = true));
  const seen = {
    title: document.title,
    images: all("img").length,
    charts: shown("svg.chart").map((svg) => svg.classList[1]),
    points: chart.querySelectorAll("[data-row]").length,
    labels: labels.length,
    overlaps: labels.filter((a) => labels.some((b) => a !== b && meet(a, b))).length,
    sideways: document.documentElement.scrollWidth > innerWidth,
    background: getComputedStyle(document.body).backgroundColor,
    listed: ids().length,
  };
  seen.searched = set("search", "ONERROR", "input");
  set("search", "", "input");
  seen.baselines = set("status", "baseline", "change");
  set("status", "", "change");
  const button = all("th button").find((button) => button.textContent === "Gain");
  button.focus();
  document.activeElement.click();
  seen.largestGain = ids()[0];

  const start = chart.querySelector('[data-row="1"]').getBoundingClientRect();
  const at = { clientX: start.left + start.width / 2, clientY: start.top + start.height / 2 };
  chart.dispatchEvent(new PointerEvent("pointermove", at));
  seen.tip = document.getElementById("tip").textContent;
  chart.dispatchEvent(new PointerEvent("click", at));
  seen.focused = document.activeElement.id;
  document.documentElement.textContent = `SEEN${JSON.stringify(seen)}SEEN`;
});
