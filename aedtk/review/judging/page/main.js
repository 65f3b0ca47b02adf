// The flow: show a candidate, save its verdict, and only then show the next.

import { Outdated, call } from "./api.js";
import { $, plural } from "./dom.js";
import { showClasses, showTraining } from "./panel.js";
import { pickClass } from "./picker.js";
import * as sound from "./sound.js";
import * as stage from "./stage.js";

const PURPOSES = {
  improve: "The detections that the model can learn most from.",
  measure: "A random sample across confidence. Only these verdicts give the precision.",
};
const POLL_MILLISECONDS = 500;

// They outlast a reload.
const settings = { purpose: "improve", label: "", zoom: 0, autoplay: true };
Object.assign(settings, JSON.parse(sessionStorage.getItem(location.pathname)));

const given = []; // this tab's verdicts, for undo
const examples = new Map();
let state, item, upcoming, poll;
let isBusy = false;

function tell(text, failed = false) {
  Object.assign($("#notice"), { textContent: text, className: failed ? "failed" : "" });
}

// One action at a time, so that a key never answers for a candidate that wasn't seen.
async function act(action) {
  if (isBusy) return;
  document.body.ariaBusy = isBusy = true;
  try {
    await action();
  } catch (error) {
    tell(error.message, true);
  }
  document.body.ariaBusy = isBusy = false;
}

function showState(latest = state) {
  if (state && latest.ranking !== state.ranking) upcoming = null;
  state = latest;
  $("#saved").textContent = `${plural(state.verdicts, "verdict")} saved in ${state.folder}/`;
  $("#purpose-note").textContent = PURPOSES[settings.purpose];
  $("#autoplay").ariaPressed = settings.autoplay;
  for (const button of document.querySelectorAll("[data-purpose]")) {
    button.ariaPressed = button.dataset.purpose === settings.purpose;
  }
  showClasses(state.classes, settings.label, item?.label, (label) => act(() => choose({ label })));
  showTraining(state);
  clearTimeout(poll);
  if (state.training.running) poll = setTimeout(refresh, POLL_MILLISECONDS);
}

async function refresh() {
  try {
    showState(await call("state"));
    if (!item && !state.training.running) act(advance);
  } catch (error) {
    tell(error.message, true);
  }
}

function show(shown, isSame = false) {
  item = shown;
  [$("#item").hidden, $("#done").hidden] = [!item, !!item];
  upcoming = item && fetchNext([item.ranking, item.index]).catch(() => null);
  showState();
  if (!item) return sound.stop();
  // Seeing the confidence would sway the verdicts that measure it.
  const confidence = `confidence ${item.confidence.toFixed(2)}${item.doubtful ? ", below the threshold" : ""}`;
  const place = [item.recording, `${item.onset.toFixed(2)} s`, settings.purpose === "improve" && confidence];
  $("#label").textContent = item.label;
  $("#place").textContent = place.filter(Boolean).join(" · ");
  Object.assign($("#problem"), { hidden: !item.problem, textContent: item.problem ?? "" });
  stage.show(item, isSame);
  showExample(item.label);
  if (settings.autoplay && !isSame && navigator.userActivation?.hasBeenActive) stage.playCandidate();
}

async function showExample(label) {
  if (!examples.has(label)) {
    $("#example").hidden = true;
    examples.set(label, await call("example", { label }).catch(() => null));
  }
  if (label !== item?.label) return;
  $("#example").hidden = !examples.get(label);
  if (examples.get(label)) $("#example img").src = examples.get(label).image;
}

function fetchNext(besides) {
  const { purpose, label, zoom } = settings;
  return call("next", { purpose, label, zoom, besides });
}

async function advance() {
  show((await upcoming) ?? (await fetchNext()));
}

async function showAgain() {
  if (item) show(await call("item", { ranking: item.ranking, index: item.index, zoom: settings.zoom }), true);
}

function change(changes) {
  sessionStorage.setItem(location.pathname, JSON.stringify(Object.assign(settings, changes)));
  showState();
}

async function choose(changes) {
  const { purpose, label, zoom } = { ...settings, ...changes };
  const first = await call("next", { purpose, label, zoom });
  change(changes);
  show(first);
}

async function save(answer, truth, words) {
  const { ranking, index } = item;
  try {
    const reply = await call("judge", { ranking, index, purpose: settings.purpose, answer, truth });
    given.push(reply.time);
    showState(reply.state);
    tell(`Saved: ${words}`);
  } catch (error) {
    if (!(error instanceof Outdated)) throw new Error(`Not saved. ${error.message}`);
    upcoming = null;
    showState(await call("state"));
    tell(error.message, true);
  }
}

async function judge(answer, label = item?.label) {
  if (!item || !label) return;
  const words = label === item.label ? `${label}, ${answer}` : `${label}, not ${item.label}`;
  await save(answer, [stage.edges.onset, stage.edges.offset, label], words);
  await advance();
}

const labelsBesides = (label) => state.classes.map((each) => each.label).filter((each) => each !== label);

async function drawMissed(onset, offset) {
  const label = await pickClass("Which class was missed?", [item.label, ...labelsBesides(item.label)]);
  if (!label) return;
  await save("missed", [onset, offset, label], `a missed ${label}`);
  await showAgain();
}

async function undo() {
  const time = given.at(-1) ?? state.last;
  if (!time) return tell("There is nothing to undo.");
  const reply = await call("undo", { time }).finally(() => given.pop());
  showState(reply.state);
  tell(`Undone: ${reply.answer}`);
  if (reply.index === null) return showAgain();
  const again = await call("item", { ranking: reply.ranking, index: reply.index, zoom: settings.zoom });
  change({ purpose: reply.purpose });
  show(again);
}

function zoom(steps) {
  change({ zoom: Math.min(Math.max(settings.zoom + steps, -3), 4) });
  return showAgain();
}

const KEYS = {
  y: () => judge("right"),
  n: () => judge("wrong"),
  u: () => judge("unsure"),
  c: async () => item && judge("right", await pickClass("Which class is it?", labelsBesides(item.label))),
  z: undo,
  " ": stage.playCandidate,
  w: () => stage.play(),
  e: () => void (examples.get(item?.label) && sound.play(examples.get(item.label), -Infinity, Infinity)),
  a: () => change({ autoplay: !settings.autoplay }),
  "+": () => zoom(-1),
  "=": () => zoom(-1),
  "-": () => zoom(1),
};
for (let number = 1; number <= 9; number++) {
  KEYS[number] = () => judge("right", state.classes[number - 1]?.label ?? null);
}

document.onkeydown = (event) => {
  const action = KEYS[event.key.toLowerCase()];
  if (!action || event.ctrlKey || event.metaKey || event.altKey || $("dialog").open) return;
  event.preventDefault();
  if (!event.repeat) act(action);
};
for (const button of document.querySelectorAll("[data-key]")) {
  button.onclick = () => act(KEYS[button.dataset.key]);
}
for (const button of document.querySelectorAll("[data-purpose]")) {
  button.onclick = () => act(() => choose({ purpose: button.dataset.purpose }));
}
$("#retrain").onclick = () => act(async () => showState(await call("retrain")));
stage.listen((onset, offset) => act(() => drawMissed(onset, offset)));
window.onfocus = () => state && refresh(); // another tab may have judged meanwhile

act(async () => {
  showState(await call("state"));
  await advance();
});
