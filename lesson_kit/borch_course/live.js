// biome-ignore-all lint/correctness/noUnusedVariables: the script that follows this one uses them.
// The page's half of live.py. `root` holds the output.
const root = document.currentScript.parentElement;

/** Returns the function that sends to Python. `onAwake` gets true when the kernel answers, and false when it has ended. */
function connect(onMessage, onAwake) {
  const channel = new BroadcastChannel("CHANNEL");
  channel.onmessage = ({ data }) => {
    if (data !== "awake") return onMessage(data);
    onAwake(true);
    navigator.locks?.request(channel.name, { mode: "shared" }, () => onAwake(false));
  };
  channel.postMessage("hello");
  return (message) => channel.postMessage(message);
}
