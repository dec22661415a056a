// What a room would find wrong with each slide of the open deck.
async () => {
  const faults = [], frame = document.querySelector(".slides");
  Reveal.configure({ fragments: false });
  for (const [number, slide] of Reveal.getSlides().entries()) {
    Reveal.slide(number);
    await Promise.allSettled([...slide.querySelectorAll("img")].map(image => image.decode()));
    await document.fonts.ready;
    const edge = frame.getBoundingClientRect();
    const fault = what => faults.push(`slide ${number + 1}: ${what}`);
    const all = selector => [...slide.querySelectorAll(selector)].filter(box => box.checkVisibility());
    const boxes = all("h1, h2, p, li, img, table, figcaption, .katex-html > *").map(box => box.getBoundingClientRect());
    if (!boxes.length) fault("empty");
    if (boxes.some(box => box.bottom > edge.bottom + 1 || box.right > edge.right + 1 || box.left < edge.left - 1)) fault("overflows");
    if (all("img").some(image => !image.naturalWidth || !image.alt)) fault("an image is missing");
    if (all("span.math").some(formula => !formula.querySelector(".katex-html") || formula.querySelector(".katex-error"))) fault("not typeset");
    if (/:::|\$\$|\]\(|\*\*/.test(slide.innerText)) fault("raw Markdown");
  }
  return faults;
}
