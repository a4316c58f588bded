// Keeps every table and formula whole, in any window and on paper.
//
// A table that is too wide lets cells such as "0.82 ± 0.01" wrap. If that is not enough, it becomes
// a list of cards, in which each cell carries its column's name. On paper it may also shrink a
// little. A piece of a formula that is too wide shrinks.
{
  const PAPER = 680; // pixels between the margins of A4, as style.css sets them
  const SMALLEST = 0.7; // below this a printed table is too small to read

  // The cell at each row and column. One that spans several places stands in each of them.
  const grid = rows => {
    const places = rows.map(() => []);
    rows.forEach((row, r) => [...row.cells].forEach(cell => {
      let c = 0;
      while (places[r][c]) c++;
      for (const below of places.slice(r, r + cell.rowSpan))
        for (let k = c; k < c + cell.colSpan; k++) below[k] = cell;
    }));
    return places;
  };

  const label = table => {
    const head = grid([...table.tHead?.rows ?? []]);
    const rows = [...table.tBodies].flatMap(body => [...body.rows]);
    const body = grid(rows);
    const wordy = body[0]?.map((_, c) => body.some(cells => cells[c]?.textContent.trim().length > 45));
    body.forEach((cells, r) => cells.forEach((cell, c) => {
      const text = cell.textContent.trim();
      if (cell.parentElement != rows[r]) { // a card must repeat the label that rows share
        cell = Object.assign(cell.cloneNode(true), { className: "repeated", rowSpan: 1 });
        cell.removeAttribute("id");
        rows[r].insertBefore(cell, rows[r].cells[c] ?? null);
      }
      // Above pandas' row labels stand the names of its column levels, and only then their own.
      const names = (cell.tagName == "TH" ? head.slice(-1) : head).map(row => row[c]?.textContent.trim());
      cell.dataset.label ??= [...new Set(names)].filter(Boolean).join(": ");
      if (wordy[c]) cell.classList.add("sentence");
      else if (text.length < 18 && /^[-+−]?\d/.test(text)) cell.classList.add("number");
      if (!cell.children.length && text.includes("± ")) cell.textContent = text.replace("± ", "±\u00a0");
    }));
  };

  const tables = [...document.querySelectorAll("main table")];
  const formulas = [...document.querySelectorAll("main math:not(table math)")];
  tables.forEach(label);

  const width = node => node.getBoundingClientRect().width;
  const room = node => {
    const around = getComputedStyle(node.parentElement);
    if (around.display.startsWith("inline")) return room(node.parentElement);
    return width(node.parentElement) - parseFloat(around.paddingLeft) - parseFloat(around.paddingRight);
  };

  const fit = () => {
    const nodes = [...tables, ...formulas], classes = document.body.classList;
    for (const table of tables) table.classList.remove("cards-screen", "cards-paper", "tight-screen", "tight-paper");
    classes.add("measuring");
    const main = width(document.querySelector("main"));
    const [rooms, loose] = [room, width].map(measure => nodes.map(node => measure(node)));
    classes.add("tight");
    const tight = nodes.map(width);
    classes.remove("measuring", "tight");
    nodes.forEach((node, k) => {
      const media = [["screen", rooms[k], 1], ["paper", rooms[k] + PAPER - main, SMALLEST]];
      for (const [medium, has, least] of media) {
        const scales = [loose[k], tight[k]].map(needs => Math.min(1, has / (1.02 * needs)));
        const fitting = scales.findIndex(scale => scale >= least);
        if (node.tagName == "TABLE" && fitting) node.classList.add(`${fitting > 0 ? "tight" : "cards"}-${medium}`);
        node.style.setProperty(`--${medium}`, scales.at(fitting));
      }
    });
  };

  let fitted = innerWidth;
  fit();
  addEventListener("resize", () => fitted != (fitted = innerWidth) && fit());
  addEventListener("toggle", event => event.target.querySelector("table, math") && fit(), true);
  document.getElementById(decodeURIComponent(location.hash.slice(1)))?.scrollIntoView();
}
