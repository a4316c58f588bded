// Lists the sections that hold every word of the query. SECTIONS comes from sections.js.
{
  const box = document.querySelector("input[name=q]");
  const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

  const search = () => {
    const phrase = box.value.toLowerCase().trim().replace(/\s+/g, " ");
    const words = phrase ? phrase.split(" ") : [];
    const count = (text, part) => text.toLowerCase().split(part).length - 1;
    const merit = ([, , heading, text]) =>
      [phrase, phrase, ...words].reduce(
        (sum, part) => sum + 3 * count(heading, part) + Math.min(3, count(text, part)) / 2, 0);
    const found = SECTIONS
      .filter(([, ...texts]) => words.length && words.every(word => count(texts.join(" "), word)))
      .sort((a, b) => merit(b) - merit(a));

    document.querySelector("[role=status]").textContent = words.length
      ? `Sections that hold “${box.value.trim()}”: ${found.length}.`
      : "Type a few words in the box above.";
    document.querySelector("#results").replaceChildren(...found.map(([href, title, heading, text]) => {
      const hit = [phrase, ...words].find(part => count(text, part)) ?? "";
      const from = text.toLowerCase().indexOf(hit), to = from + hit.length;
      const item = element("li"), excerpt = element("p");
      excerpt.append(
        (from > 90 ? "…" : "") + text.slice(Math.max(0, from - 90), from),
        element("mark", { textContent: text.slice(from, to) }),
        text.slice(to, to + 130) + (text.length > to + 130 ? "…" : ""));
      const textContent = heading && heading != title ? `${title} › ${heading}` : title;
      item.append(element("a", { href, textContent }), excerpt);
      return item;
    }));
  };

  box.value = new URLSearchParams(location.search).get("q") ?? "";
  box.addEventListener("input", search);
  search();
}
