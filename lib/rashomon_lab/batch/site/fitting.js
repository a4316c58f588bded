// Keeps every table and formula whole, in any window and on paper.
//
// A table that is too wide becomes a list of cards, in which each cell carries its column's name.
// On paper it first shrinks a little. A piece of a formula that is too wide shrinks.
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
    document.body.classList.add("measuring");
    for (const table of tables) table.classList.remove("cards-screen", "cards-paper");
    const main = width(document.querySelector("main"));
    const sizes = [...tables, ...formulas].map(node => [node, 1.02 * width(node), room(node)]);
    document.body.classList.remove("measuring");
    for (const [node, needs, has] of sizes) {
      const [screen, paper] = [has, has + PAPER - main].map(pixels => Math.min(1, pixels / needs));
      if (node.tagName == "TABLE") {
        node.classList.toggle("cards-screen", screen < 1);
        node.classList.toggle("cards-paper", paper < SMALLEST);
      }
      node.style.setProperty("--screen", screen);
      node.style.setProperty("--paper", paper);
    }
  };

  let fitted = innerWidth;
  fit();
  addEventListener("resize", () => fitted != (fitted = innerWidth) && fit());
  addEventListener("toggle", event => event.target.querySelector("table, math") && fit(), true);
  document.getElementById(decodeURIComponent(location.hash.slice(1)))?.scrollIntoView();
}
