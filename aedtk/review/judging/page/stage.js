// The spectrogram, with the candidate's edges to drag and room to draw another event.

import { $, element, stretch } from "./dom.js";
import * as sound from "./sound.js";

const LEAST_DRAG = 4; // pixels
const LEAD_SECONDS = 0.12; // heard either side of the candidate
const picture = $("#picture");
let item = null;

// The candidate's onset and offset, as they are now.
export const edges = { onset: 0, offset: 0 };

const share = (time) => (time - item.view.start) / (item.view.stop - item.view.start);
const lay = (made, onset, offset) => stretch(made, share(onset), share(offset));
const bar = ([onset, offset, label]) => lay(element("span", { title: label }, label), onset, offset);
const texts = (list) => list.map((text) => element("span", {}, text));

export function show(shown, keepEdges) {
  item = shown;
  if (!keepEdges) Object.assign(edges, { onset: item.onset, offset: item.offset });
  $("#stage").hidden = !item.view;
  if (!item.view) return;
  const { start, stop, image } = item.view;
  const decimals = Math.max(0, 2 - Math.floor(Math.log10(stop - start)));
  const times = [0, 1, 2, 3, 4].map((at) => start + ((stop - start) * at) / 4);
  $("#picture img").src = image;
  $("#frequencies").replaceChildren(...texts(item.frequencies));
  $("#times").replaceChildren(...texts(times.map((time) => `${time.toFixed(decimals)} s`)));
  $("#others").replaceChildren(...item.others.map(bar), element("span", { className: "own" }, item.label));
  $("#confirmed").replaceChildren(...item.confirmed.map(bar));
  $("#speed").textContent = item.speed && `Plays ${item.speed}`;
  showEdges();
}

function showEdges() {
  for (const made of [$("#box"), $("#others .own")]) lay(made, edges.onset, edges.offset);
}

export function play(from = -Infinity, to = Infinity) {
  if (!item?.view) return;
  sound.play(item.view, from, to, (time) => {
    $("#playhead").hidden = time === null || !item.view;
    if (!$("#playhead").hidden) $("#playhead").style.left = `${100 * share(time)}%`;
  });
}

export function playCandidate() {
  const lead = LEAD_SECONDS * (item?.view?.speed ?? 1);
  play(edges.onset - lead, edges.offset + lead);
}

function timeAt(event) {
  const { left, width } = picture.getBoundingClientRect();
  const across = Math.min(Math.max((event.clientX - left) / width, 0), 1);
  return item.view.start + across * (item.view.stop - item.view.start);
}

function moveEdge(edge, time) {
  const least = (item.view.stop - item.view.start) / 500;
  if (item.onset === item.offset) edges.onset = edges.offset = time;
  else if (edge === "onset") edges.onset = Math.max(0, Math.min(time, edges.offset - least));
  else edges.offset = Math.max(time, edges.onset + least);
  showEdges();
}

// `onDraw` gets a drawn event's onset and offset. A click plays from there.
export function listen(onDraw) {
  picture.onpointerdown = (down) => {
    if (down.button) return;
    const [edge, from, drawn] = [down.target.dataset.edge, timeAt(down), $("#drawn")];
    const span = (event) => (item.points ? [from, from] : [from, timeAt(event)].sort((a, b) => a - b));
    const isDrag = (event) => Math.abs(event.clientX - down.clientX) >= LEAST_DRAG;
    picture.setPointerCapture(down.pointerId);
    picture.onpointermove = (event) => {
      if (edge) moveEdge(edge, timeAt(event));
      else lay(drawn, ...span(event)).hidden = !isDrag(event);
    };
    picture.onpointerup = picture.onpointercancel = async (event) => {
      picture.onpointermove = picture.onpointerup = picture.onpointercancel = null;
      if (!edge && event.type === "pointerup") await (isDrag(event) ? onDraw(...span(event)) : play(from));
      drawn.hidden = true;
    };
  };
}
