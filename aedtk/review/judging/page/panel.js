// The side panel: each class's estimate, and how retraining is going.

import { $, element, percent, plural, stretch } from "./dom.js";

function interval({ precision, low, high }) {
  const track = element("span", { className: "interval" });
  if (precision == null) return [track, element("output", {}, "–")];
  const dot = element("u", {});
  dot.style.left = percent(precision);
  track.append(stretch(element("i", {}), low, high), dot);
  track.title = `${percent(low)} to ${percent(high)}`;
  return [track, element("output", {}, percent(precision))];
}

export function showClasses(classes, only, current, onChoose) {
  const rows = classes.map((each, at) => {
    const counts = `${each.judged} of ${(each.detections ?? 0).toLocaleString("en")}`;
    const name = element("span", {}, element("b", {}, each.label), element("small", {}, counts));
    const look = { className: each.label === current ? "current" : "", ariaPressed: each.label === only };
    const key = element("kbd", {}, at < 9 ? at + 1 : "");
    const onclick = () => onChoose(each.label === only ? "" : each.label);
    return element("button", { ...look, title: each.label, onclick }, key, name, ...interval(each));
  });
  $("#classes").replaceChildren(...rows);
  const sampled = classes.reduce((sum, each) => sum + (each.verdicts ?? 0), 0);
  $("#classes-note").textContent =
    (sampled ? `From ${plural(sampled, "random verdict")}. ` : "Precision comes from Measure. ") +
    "A number key answers with its class. A click shows only that class.";
}

export function showTraining({ training, round, has_examples }) {
  const source = has_examples ? "your examples and the verdicts" : "the verdicts alone";
  const [, done, total] = training.message.replaceAll(",", "").match(/(\d+) of (\d+)/) ?? [];
  const bar = $("progress");
  bar.hidden = !training.running;
  if (total) bar.value = (done - 0.5) / total;
  else bar.removeAttribute("value");
  $("#retrain").disabled = training.running;
  $("#training").className = training.failed ? "failed" : "";
  $("#training").textContent =
    training.message || `Learns from ${source}.${round ? ` The latest model is in ${round}.` : ""}`;
}
