// Shows the HTML that Python makes of each step, and tells Python of each click, choice and drop.
const element = (name, properties) => Object.assign(document.createElement(name), properties);
const asleep = root.querySelector("p");
const app = element("div", { className: "wb", hidden: true });
const [doing, bar, problem] = ["span", "progress", "p"].map((name) => element(name));
const stop = element("button", { textContent: asleep.dataset.stop });
const working = element("div", { className: "wb-working", role: "status" });
const asker = Math.random();
/** The HTML of each step, and where the last request came from. */
let [shown, place] = [[], "teach"];

// Otherwise, typing in a menu would give the notebook commands.
app.dataset.lmSuppressShortcuts = "true";
stop.dataset.action = "stop";
working.append(doing, bar, stop);
Object.assign(problem, { className: "wb-problem", role: "alert" });
root.append(app);

function showAtPlace(node) {
  const holder = app.querySelector(`[data-place="${CSS.escape(place)}"]`);
  if (holder) holder.append(node);
  else app.prepend(node);
  node.scrollIntoView({ block: "nearest" });
}

function showSteps(steps) {
  const focused = app.contains(document.activeElement) && document.activeElement.dataset;
  working.remove();
  steps.forEach((html, index) => {
    const section = app.querySelectorAll("section")[index] ?? app.appendChild(element("section"));
    if (html !== shown[index]) section.innerHTML = html;
  });
  shown = steps;
  // A menu goes back to what Python has, should its change have failed.
  for (const option of app.querySelectorAll("option[selected]")) option.selected = true;
  if (!focused?.action) return;
  const selector = `[data-place="${CSS.escape(place)}"] [data-action="${focused.action}"]:enabled`;
  if (!app.contains(document.activeElement)) app.querySelector(selector)?.focus({ preventScroll: true });
}

function save(name, blob) {
  const href = URL.createObjectURL(blob);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function hear(message) {
  if (message.download && message.asker === asker) save(message.download, message.blob);
  if (message.doing) {
    doing.textContent = `${message.doing}: ${Math.floor(100 * message.share)}%`;
    bar.value = message.share;
    if (!working.isConnected) showAtPlace(working);
  }
  if (message.steps) showSteps(message.steps);
  if (message.problem) showAtPlace(Object.assign(problem, { textContent: message.problem }));
}

const send = connect(hear, (isAwake) => {
  [asleep.hidden, app.hidden] = [isAwake, !isAwake];
});

/** While a job is under way, only its Stop button answers. */
function ask(control, more = {}) {
  const { action, about } = control.dataset;
  if (working.isConnected && action !== "stop") return;
  place = control.closest("[data-place]")?.dataset.place ?? place;
  problem.remove();
  send({ action, about, asker, ...more });
}

async function filesIn(entry) {
  // One that the system will not hand over is sent empty, so that it is named with the other unreadable ones.
  const file = entry.isFile && (await new Promise(entry.file.bind(entry)).catch(() => new Blob()));
  if (file) return [{ path: entry.fullPath, file }];
  const [reader, children] = [entry.createReader(), []];
  // A reader gives a folder a hundred entries at a time.
  for (let more; more?.length !== 0; children.push(...more))
    more = await new Promise(reader.readEntries.bind(reader));
  return (await Promise.all(children.map(filesIn))).flat();
}

app.onclick = ({ target }) => target.matches("button") && ask(target);
app.onchange = ({ target }) => {
  if (!target.files) return ask(target, { value: target.value });
  const files = [...target.files].map((file) => ({ path: file.webkitRelativePath || file.name, file }));
  target.value = "";
  if (files.length > 0) ask(target, { files });
};
/** The chooser of the step that a drag is over, if that step can take files now. */
const chooserUnder = ({ target }) =>
  !working.isConnected && target.closest("section")?.querySelector("[data-action=drop]");
// A drop that misses its zone would otherwise have the browser leave the page for the file.
app.ondragover = (event) => {
  event.preventDefault();
  event.stopPropagation();
  event.dataTransfer.dropEffect = chooserUnder(event) ? "copy" : "none";
};
app.ondrop = async (event) => {
  app.ondragover(event);
  const items = [...event.dataTransfer.items].filter(({ kind }) => kind === "file");
  const control = chooserUnder(event);
  if (!control || items.length === 0) return;
  const found = items.map((item) => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    return entry?.isDirectory ? filesIn(entry) : { path: file.name, file };
  });
  ask(control, { files: (await Promise.all(found)).flat() });
};
