// Escapes against overkill. The slider walks the thresholds, and starts at the one that catches 99%.
for (const panel of document.querySelectorAll("[data-trade-off]")) {
  const { x: rejected, y: caught, threshold } = JSON.parse(panel.dataset.tradeOff);
  const slider = panel.querySelector("input");
  const place = (at) => [40 + 350 * rejected[at], 10 + 150 * caught[at]];
  const percent = (share) => `${(100 * share).toFixed(1)}%`;
  panel.querySelector(".curve").setAttribute("d", `M${rejected.map((_, at) => place(at)).join("L")}`);

  const show = () => {
    const at = slider.valueAsNumber;
    const where = threshold[at] === null ? (at ? "Rejecting everything" : "Rejecting nothing") : `At a threshold of ${Number(threshold[at].toPrecision(4))}`;
    const sentence = `${where}, you catch ${percent(caught[at])} of the defective parts and reject ${percent(rejected[at])} of the good ones.`;
    panel.querySelector("output").textContent = slider.ariaValueText = sentence;
    panel.querySelector("circle").setAttribute("transform", `translate(${place(at)})`);
  };
  slider.max = rejected.length - 1;
  slider.value = caught.findIndex((share) => share >= 0.99 - 1e-9);
  slider.addEventListener("input", show);
  show();
}
