// What a reader would find wrong with the page as it is now laid out.
async () => {
  const main = document.querySelector("main"), faults = [];
  main.querySelectorAll("details").forEach(fold => { fold.open = true; });
  await document.fonts.ready;
  for (const _ of [0, 1, 2, 3, 4]) await new Promise(requestAnimationFrame);
  const width = document.documentElement.clientWidth;
  const fault = (what, box) => faults.push(`${what}: ${(box.textContent || box.alt || "").trim().slice(0, 60)}`);
  const all = selector => [...main.querySelectorAll(selector)].filter(box => box.checkVisibility());

  if (document.documentElement.scrollWidth > width) faults.push("the page scrolls sideways");
  if (![...document.querySelectorAll("h1")].some(h => h.checkVisibility())) faults.push("no title");
  for (const box of all("p, dt, dd, figure, img, table, pre, .math.display, .cell-output")) {
    if (box.parentElement.closest("table")) continue;
    if (box.getBoundingClientRect().right > width + 1) fault("off the page", box);
    if (box.scrollWidth <= box.clientWidth + 2 || !box.clientWidth) continue;
    const cue = (box.closest("div.sourceCode") ?? box).nextElementSibling;
    if (!["auto", "scroll"].includes(getComputedStyle(box).overflowX)) fault("cut off", box);
    else if (width < 700 && box.matches("table")) fault("a column is out of sight", box);
    else if (!cue?.matches(".scroll-cue") || !cue.checkVisibility()) fault("scrolls without a cue", box);
    else if (width > 1000 && !box.matches("table")) fault("too wide for a laptop", box);
  }
  for (const image of all("img")) {
    if (!image.alt || !image.naturalWidth) fault("an image is missing or has no text", image);
  }
  for (const formula of all("span.math")) {
    if (!formula.querySelector(".katex-html") || formula.querySelector(".katex-error, [style*='cc0000'], [style*='204, 0, 0']")) {
      fault("not typeset", formula);
    }
  }
  for (const code of all("pre")) if (/^#\|/m.test(code.textContent)) fault("a directive shows", code);
  for (const text of all("p, li")) if (/:::|\$\$|\]\(/.test(text.innerText)) fault("raw Markdown", text);
  return faults;
}
