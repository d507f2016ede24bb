// Sorting, filtering and the chart's tips. The page reads in full without them.
"use strict";
(() => {
  const FIRST_ROWS = 50;
  const [search, status, why, count, more, tip] = ["search", "status", "why", "count", "more", "tip"].map((id) =>
    document.getElementById(id),
  );
  const filters = [search, status, why];
  const headers = [...document.querySelectorAll("th")];
  const body = document.querySelector("tbody");
  const inOrder = [...body.rows];
  // What a row shows while it is folded: a diff would match nearly every word of the code.
  const shown = (row) => [...row.querySelectorAll("td:not(.text), .text > span, .text > small")];
  const texts = new Map(inOrder.map((row) => [row, shown(row).map((part) => part.textContent).join(" ").toLowerCase()]));
  const FIRST_VIEW = { values: ["", "", ""], column: 0, descending: false, limit: FIRST_ROWS };
  let { column, descending, limit } = FIRST_VIEW;
  let rows = inOrder;

  function has(row, word) {
    if (/^#./.test(word)) return `#${row.cells[0].textContent.toLowerCase()}` === word;
    const commit = row.querySelector("small code")?.textContent.toLowerCase();
    return texts.get(row).includes(word) || (commit && word.startsWith(commit));
  }

  function filter() {
    const words = search.value.toLowerCase().split(/[\s…]+/);
    let matches = 0;
    for (const row of rows) {
      row.hidden =
        (status.value && row.cells[1].textContent !== status.value) ||
        (why.value && row.dataset.why !== why.value) ||
        !words.every((word) => has(row, word));
      if (!row.hidden) matches += 1;
      // Only the screen leaves these out; a print has them all.
      row.classList.toggle("later", matches > limit);
    }
    count.value = `${matches} of ${rows.length}`;
    more.hidden = matches <= limit;
    more.textContent = `Show all ${matches}`;
  }

  function sort() {
    headers.forEach((header) => header.removeAttribute("aria-sort"));
    headers[column].setAttribute("aria-sort", descending ? "descending" : "ascending");
    const key = (cell) => ("key" in cell.dataset ? parseFloat(cell.dataset.key) : cell.textContent.toLowerCase());
    const keys = new Map(rows.map((row) => [row, key(row.cells[column])]));
    rows = [...inOrder].sort((one, other) => {
      const [a, b] = [keys.get(one), keys.get(other)];
      // Rows without a value go last either way.
      return Number.isNaN(a) - Number.isNaN(b) || ((a > b) - (a < b)) * (descending ? -1 : 1);
    });
    body.replaceChildren(...rows);
    filter();
  }

  // Each entry of the browser's history holds its own view of the table, for Back and Reload.
  function remember() {
    history.replaceState({ values: filters.map((control) => control.value), column, descending, limit }, "");
  }

  function restore() {
    const view = history.state ?? FIRST_VIEW;
    ({ column, descending, limit } = view);
    filters.forEach((control, nth) => (control.value = view.values[nth]));
    sort();
    if (!history.state) reveal(document.getElementById(location.hash.slice(1)));
  }

  function reveal(row) {
    if (!rows.includes(row)) return;
    if (row.hidden) filters.forEach((control) => (control.value = ""));
    limit = Math.max(limit, rows.indexOf(row) + 10);
    filter();
    row.querySelector("details")?.setAttribute("open", "");
    row.tabIndex = -1;
    row.scrollIntoView();
    row.focus({ preventScroll: true });
    remember();
  }

  function jump(row) {
    if (!row) return;
    // The new entry comes before the scrolling, so that Back returns to where the jump began.
    remember();
    history.pushState(null, "", `#${row.id}`);
    reveal(row);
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
      const words = [...cells[4].children].slice(0, 2).map((part) => part.textContent);
      tip.textContent = [`#${figures.join(" · ")}`, ...words].filter(Boolean).join("\n");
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
      jump(row);
    });
  }

  for (const control of filters) {
    control.addEventListener(control === search ? "input" : "change", () => {
      filter();
      remember();
    });
  }
  more.addEventListener("click", () => {
    const last = rows.findLast((row) => row.getClientRects().length);
    limit = Infinity;
    filter();
    remember();
    // The button goes, so the keyboard carries on from the last row that was showing.
    last.tabIndex = -1;
    last.focus();
  });
  for (const header of headers) {
    header.addEventListener("click", () => {
      descending = column === header.cellIndex ? !descending : header.classList.contains("number");
      column = header.cellIndex;
      sort();
      remember();
    });
  }
  for (const link of document.querySelectorAll(".ranked a")) {
    link.addEventListener("click", (event) => {
      event.preventDefault();
      jump(document.getElementById(link.hash.slice(1)));
    });
  }
  document.querySelectorAll(".chart").forEach(explain);
  document.querySelector(".filters").hidden = false;
  addEventListener("popstate", restore);
  restore();
})();
