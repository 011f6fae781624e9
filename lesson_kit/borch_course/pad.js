// The page's half of pad.py. It follows live.js, which defines `root` and `connect`.
const SIDE = 224;
const answer = root.querySelector("p");
const { invitation, clear } = answer.dataset;
const needsRun = answer.textContent;

const canvas = Object.assign(document.createElement("canvas"), { width: SIDE, height: SIDE });
canvas.style = "max-width: 100%; background: #000; outline: 1px solid #858585; outline-offset: -1px";
Object.assign(canvas.style, { touchAction: "none", cursor: "crosshair" });
const pen = canvas.getContext("2d", { willReadFrequently: true });
Object.assign(pen, { strokeStyle: "#fff", lineWidth: 20, lineCap: "round" });

const button = Object.assign(document.createElement("button"), { textContent: clear });
button.className = "jp-mod-styled jp-mod-reject";
button.onclick = () => {
  pen.clearRect(0, 0, SIDE, SIDE);
  answer.textContent = invitation;
};

/** MNIST's digits fill 20 of 28 pixels, centred on their mass. */
function asMnist() {
  const { data } = pen.getImageData(0, 0, SIDE, SIDE);
  const inked = [...Array(SIDE * SIDE).keys()].filter((i) => data[4 * i + 3] > 127);
  const axes = [inked.map((i) => i % SIDE), inked.map((i) => Math.floor(i / SIDE))];
  const [x, y] = axes.map((along) => along.reduce((sum, at) => sum + at + 0.5, 0) / along.length);
  const extents = axes.map((along) => Math.max(...new Set(along)) - Math.min(...new Set(along)) + 1);
  const side = (Math.max(...extents) * 28) / 20;
  const small = new OffscreenCanvas(28, 28).getContext("2d");
  small.imageSmoothingQuality = "high";
  small.drawImage(canvas, x - side / 2, y - side / 2, side, side, 0, 0, 28, 28);
  return [...small.getImageData(0, 0, 28, 28).data.filter((_, i) => i % 4 === 3)];
}

function showPad(isAwake) {
  if (isAwake && canvas.parentNode) return;
  answer.textContent = isAwake ? invitation : needsRun;
  if (isAwake) {
    answer.parentNode.before(canvas);
    answer.after(button);
  } else {
    canvas.remove();
    button.remove();
  }
}

// Other views of this output send their drawings on the same channel.
const send = connect(({ text }) => {
  if (text !== undefined) answer.textContent = text;
}, showPad);

// Or Chromium takes a quick stroke for a fling, and spends the next tap, on Clear, in stopping it.
canvas.addEventListener("touchstart", (event) => event.preventDefault(), { passive: false });

const lastOfPointer = new Map();
const placeOf = (event) => [event.offsetX, event.offsetY].map((at) => (at * SIDE) / canvas.clientWidth);
canvas.onpointerdown = (event) => {
  if (event.button !== 0) return;
  canvas.setPointerCapture(event.pointerId);
  const [x, y] = placeOf(event);
  // A line of no length would leave no dot.
  lastOfPointer.set(event.pointerId, [x + 0.01, y]);
  canvas.onpointermove(event);
};
canvas.onpointermove = (event) => {
  if (!lastOfPointer.has(event.pointerId)) return;
  pen.beginPath();
  pen.moveTo(...lastOfPointer.get(event.pointerId));
  pen.lineTo(...placeOf(event));
  pen.stroke();
  lastOfPointer.set(event.pointerId, placeOf(event));
};
canvas.onlostpointercapture = (event) => lastOfPointer.delete(event.pointerId) && send(asMnist());
