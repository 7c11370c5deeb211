// Each slider of the decision page sets the number beside it. The server then works the figures out anew.
const PERCENTAGES = [0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75, 1, 1.5, 2, 3, 4, 5, 7.5, 10, 15, 20, 30, 50];

for (const box of document.querySelectorAll("#controls .slider")) {
  const slider = box.querySelector("[type=range]");
  const number = box.querySelector("[type=number]");
  const offered = box.dataset.points ? JSON.parse(box.dataset.points).map((point) => point.threshold) : PERCENTAGES;
  const stops = [...new Set([...offered, number.valueAsNumber])].sort((first, second) => first - second);
  const follow = () => {
    slider.value = Math.max(0, stops.findLastIndex((stop) => stop <= number.valueAsNumber));
    slider.ariaValueText = number.value;
  };
  slider.max = stops.length - 1;
  slider.hidden = false;
  slider.addEventListener("input", () => (slider.ariaValueText = number.value = stops[slider.value]));
  number.addEventListener("input", follow);
  follow();
}
