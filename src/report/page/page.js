// Sorting, filtering and the chart's tips. The page reads in full without them.
"use strict";
(() => {
  const FIRST_ROWS = 50;
  const [search, status, count, more, tip] = ["search", "status", "count", "more", "tip"].map((id) =>
    document.getElementById(id),
  );
  const body = document.querySelector("tbody");
  const rows = [...body.rows];
  const texts = new Map(rows.map((row) => [row, row.textContent.toLowerCase()]));
  let limit = FIRST_ROWS;

  function filter() {
    const words = search.value.toLowerCase().split(/\s+/);
    let matches = 0;
    for (const row of rows) {
      const fits =
        (!status.value || row.cells[1].textContent === status.value) &&
        words.every((word) => texts.get(row).includes(word));
      if (fits) matches += 1;
      row.hidden = !fits || matches > limit;
    }
    count.value = `${matches} of ${rows.length}`;
    more.hidden = matches <= limit;
    more.textContent = `Show all ${matches}`;
  }

  function sort(header) {
    const current = header.getAttribute("aria-sort");
    const descending = current ? current === "ascending" : header.classList.contains("number");
    document.querySelector("th[aria-sort]").removeAttribute("aria-sort");
    header.setAttribute("aria-sort", descending ? "descending" : "ascending");
    const key = (cell) => ("key" in cell.dataset ? parseFloat(cell.dataset.key) : cell.textContent.toLowerCase());
    const keys = new Map(rows.map((row) => [row, key(row.cells[header.cellIndex])]));
    rows.sort((one, other) => {
      const [a, b] = [keys.get(one), keys.get(other)];
      // Rows without a value go last either way.
      return Number.isNaN(a) - Number.isNaN(b) || ((a > b) - (a < b)) * (descending ? -1 : 1);
    });
    body.replaceChildren(...rows);
    filter();
  }

  function reveal(row) {
    if (!rows.includes(row)) return;
    if (row.hidden) {
      search.value = status.value = "";
      limit = Math.max(limit, rows.indexOf(row) + 10);
      filter();
    }
    row.querySelector("details")?.setAttribute("open", "");
    row.tabIndex = -1;
    row.scrollIntoView();
    row.focus({ preventScroll: true });
  }

  function explain(chart) {
    let points, near;
    const rowOf = (point) => point && document.getElementById(`row-${point.dataset.row}`);
    const leave = () => {
      near?.classList.remove("near");
      near = undefined;
      tip.hidden = true;
      chart.style.cursor = "";
    };
    const point = (event) => {
      points ??= [...chart.querySelectorAll("[data-row]")].map((shape) => [shape, shape.getBBox()]);
      const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(chart.getScreenCTM().inverse());
      leave();
      let least = 18;
      for (const [shape, box] of points) {
        const distance = Math.hypot(box.x + box.width / 2 - at.x, box.y + box.height / 2 - at.y);
        if (distance <= least) [least, near] = [distance, shape];
      }
      const cells = rowOf(near)?.cells;
      if (!cells) return;
      const figures = [0, 1, 2, 3].map((column) => cells[column].firstChild?.textContent).filter(Boolean);
      tip.textContent = `#${figures.join(" · ")}\n${cells[4].firstChild.textContent}`;
      tip.hidden = false;
      tip.style.left = "0";
      tip.style.left = `${Math.max(4, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20))}px`;
      tip.style.top = `${Math.min(event.clientY + 16, innerHeight - tip.offsetHeight - 4)}px`;
      near.classList.add("near");
      chart.style.cursor = "pointer";
    };
    chart.addEventListener("pointermove", point);
    chart.addEventListener("pointerleave", leave);
    chart.addEventListener("click", (event) => {
      point(event);
      const row = rowOf(near);
      leave();
      if (!row) return;
      reveal(row);
      location.hash = row.id;
    });
  }

  const linked = (hash) => document.getElementById(hash.slice(1));
  search.addEventListener("input", filter);
  status.addEventListener("change", filter);
  more.addEventListener("click", () => {
    const shown = rows.findLast((row) => !row.hidden);
    limit = Infinity;
    filter();
    // The button goes, so the keyboard carries on from the last row that was showing.
    shown.tabIndex = -1;
    shown.focus();
  });
  for (const header of document.querySelectorAll("th")) header.addEventListener("click", () => sort(header));
  for (const link of document.querySelectorAll(".ranked a")) link.addEventListener("click", () => reveal(linked(link.hash)));
  document.querySelectorAll(".chart").forEach(explain);
  document.querySelector(".filters").hidden = false;
  filter();
  reveal(linked(location.hash));
})();
