// A reader's controls: hidden code, the contents list and enlarged figures.
{
  // Some browsers give each local file its own storage, so the choice also travels in the links.
  const hide = document.querySelector("#hide-code");
  const carrying = address => {
    const url = new URL(address);
    hide.checked ? url.searchParams.set("code", "hidden") : url.searchParams.delete("code");
    return url;
  };
  const recall = () => {
    hide.checked = new URLSearchParams(location.search).has("code");
    try { hide.checked ||= localStorage.rashomonHideCode == "true"; } catch { /* storage is off */ }
  };
  recall();
  addEventListener("pageshow", event => event.persisted && recall());
  hide.addEventListener("change", () => {
    try { localStorage.rashomonHideCode = hide.checked; } catch { /* storage is off */ }
    history.replaceState(null, "", carrying(location.href));
  });
  addEventListener("click", event => {
    const link = event.target.closest("a[href]");
    if (link && /^[^:/#]+\.html\b/.test(link.dataset.page ??= link.getAttribute("href")))
      link.href = carrying(link.href);
  });
  const form = document.querySelector("form[role=search]");
  form.addEventListener("formdata", event => hide.checked && event.formData.set("code", "hidden"));

  if (matchMedia("(min-width: 70rem)").matches)
    document.querySelector("#on-this-page")?.setAttribute("open", "");

  const dialog = document.body.appendChild(document.createElement("dialog"));
  dialog.addEventListener("click", () => dialog.close());
  for (const picture of document.querySelectorAll("main img:not(a img)")) {
    const button = Object.assign(document.createElement("button"), { className: "enlarge", title: "Enlarge" });
    picture.replaceWith(button);
    button.append(picture);
    button.addEventListener("click", () => {
      const close = Object.assign(document.createElement("button"), { textContent: "Close" });
      dialog.replaceChildren(close, picture.cloneNode());
      dialog.showModal();
    });
  }
}
