/** A button that shows what computes, the memory in use, and whether the site is saved. It opens "Why is it slow?". */

import { Notification } from "@jupyterlab/apputils";
import { Signal } from "@lumino/signaling";
import { Widget } from "@lumino/widgets";
import type { Status } from "../protocol";
import { say } from "../say";
import { element } from "./elements";
import { megabytes } from "./offline";
import type { Activity } from "./speed/situation";

export class StatusItem extends Widget {
  readonly changed = new Signal<this, void>(this);
  readonly activity: Activity = { lastRan: 0, ranHidden: false, waitsASecond: 0 };
  /** One status for each running kernel. */
  kernels: Status[] = [];
  death: string | null = null;
  offline = "";
  private readonly parts = {
    death: element("span", { id: "borch-death" }),
    compute: element("span", { id: "borch-compute" }),
    offline: element("span", { id: "borch-offline" }),
  };
  private hasWarned = false;

  constructor() {
    super({ node: element("button", { title: say("Why is it slow?"), ariaHasPopup: "dialog" }) });
    this.id = "borch-status";
    this.node.append(...Object.values(this.parts));
    this.node.onclick = () => this.openPanel();
    this.showKernels([]);
    this.showDeath(null);
    if (!isSecureContext)
      this.warnOnce(
        say(
          "This page came over plain http://, where browsers turn off WebGPU and offline use, so it runs on the CPU. " +
            "Use https:// or localhost.",
        ),
      );
  }

  async openPanel(): Promise<void> {
    const { showPanel } = await import("./speed/panel");
    await showPanel(this);
  }

  total(key: "bytes" | "pooledBytes"): number {
    return this.kernels.reduce((sum, status) => sum + status[key], 0);
  }

  /** To be told each status once, as it comes. */
  noteActivity({ running }: Status): void {
    if (!running) return;
    this.activity.lastRan = performance.now();
    this.activity.ranHidden ||= document.hidden;
    this.activity.waitsASecond = running.waitsASecond;
  }

  showKernels(kernels: Status[]): void {
    this.kernels = kernels;
    const [first] = kernels;
    const { compute } = this.parts;
    if (first) {
      const isCpu = first.backend === "cpu";
      const adapter = element("span", { id: "borch-adapter" }, first.backend.replace(/^(webgpu|cpu)/, ""));
      compute.replaceChildren(isCpu ? "CPU" : "WebGPU", adapter, ` · ${megabytes(this.total("bytes"))}`);
    } else compute.textContent = say("Speed");
    if (first?.lacksAdapter)
      this.warnOnce(
        say(
          "No WebGPU adapter, so this runs on the CPU. To use the GPU, turn on graphics acceleration and WebGPU in " +
            "the browser's settings.",
        ),
      );
    this.changed.emit();
  }

  /** Null takes it away. */
  showDeath(message: string | null): void {
    this.death = message;
    Object.assign(this.parts.death, {
      hidden: !message,
      textContent: message && say("Kernel died"),
      title: message ?? "",
    });
    this.changed.emit();
  }

  showOffline(text: string, detail: string): void {
    this.offline = `${text}\n${detail}`.trim();
    Object.assign(this.parts.offline, { textContent: text, title: detail });
    this.changed.emit();
  }

  private warnOnce(message: string): void {
    const actions = [{ label: say("What to do"), callback: () => void this.openPanel() }];
    if (!this.hasWarned) Notification.warning(message, { autoClose: false, actions });
    this.hasWarned = true;
  }
}
