// Plays a part of a view's sound, and says where in the recording it has got to.

const audio = new AudioContext();
const buffers = new WeakMap();
let playing = null;

function decoded(view) {
  if (!buffers.has(view)) {
    const bytes = Uint8Array.from(atob(view.sound.split(",")[1]), (byte) => byte.charCodeAt(0));
    buffers.set(view, audio.decodeAudioData(bytes.buffer));
  }
  return buffers.get(view);
}

export function stop() {
  playing?.disconnect();
  playing = null;
}

export async function play(view, from, to, onTime = () => {}) {
  stop();
  const source = (playing = new AudioBufferSourceNode(audio));
  [source.buffer] = await Promise.all([decoded(view), audio.resume()]);
  const [first, last] = view.played;
  [from, to] = [Math.max(from, first), Math.min(to, last)];
  if (playing !== source || to <= from) return;
  source.connect(audio.destination);
  source.start(0, (from - first) / view.speed, (to - from) / view.speed);
  const began = audio.currentTime;
  (function follow() {
    const time = from + (audio.currentTime - began) * view.speed;
    const goesOn = playing === source && time < to;
    onTime(goesOn ? time : null);
    if (goesOn) requestAnimationFrame(follow);
  })();
}
