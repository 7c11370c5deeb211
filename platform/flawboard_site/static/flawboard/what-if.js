// In a downloaded decision report: what other thresholds and shares would do, from the rates that the file holds.
const SHARES = [0.0001, 0.0002, 0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.03, 0.05, 0.1, 0.2, 0.3, 0.5];
const amount = (value) => value.toLocaleString("en-GB", { maximumSignificantDigits: 3, maximumFractionDigits: 0, roundingPriority: "morePrecision" });

function setUp(box, stops) {
  const slider = box.querySelector("input");
  slider.max = stops.length - 1;
  slider.value = stops.indexOf(Number(box.dataset.present));
  return slider;
}

function start(section) {
  const shareBox = section.querySelector("#share");
  const shares = [...new Set([...SHARES, Number(shareBox.dataset.present)])].sort((first, second) => first - second);
  const shareSlider = setUp(shareBox, shares);
  const entries = [...section.querySelectorAll("[data-points]")].map((box) => {
    const points = JSON.parse(box.dataset.points);
    return { box, points, slider: setUp(box, points.map((point) => point.threshold)) };
  });

  function show() {
    const share = shares[shareSlider.value];
    const defective = section.dataset.units * share;
    const good = section.dataset.units * (1 - share);
    shareBox.querySelector("output").value = `${amount(100 * share)}%`;
    for (const { box, points, slider } of entries) {
      const point = points[slider.value];
      const escapes = defective * point.escape_rate;
      const falseAlarms = good * point.false_alarm_rate;
      const cost = defective * point.escape_loss + falseAlarms * section.dataset.falseAlarmCost;
      const figures = box.querySelector("small");
      box.querySelector("output").value = point.threshold;
      figures.textContent = `${amount(escapes)} escapes, ${amount(falseAlarms)} false alarms and a cost of ${amount(cost)} per ${figures.dataset.quantity}`;
    }
  }
  section.addEventListener("input", show);
  section.hidden = false;
  show();
}

document.querySelectorAll("#what-if").forEach(start);
