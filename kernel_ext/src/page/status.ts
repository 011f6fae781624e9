/** Shows what computes, the memory in use, and whether the site is saved. */

import { Notification } from "@jupyterlab/apputils";
import { Widget } from "@lumino/widgets";
import type { Status } from "../protocol";
import { megabytes } from "./offline";

const INSECURE =
  "This page came over plain http://, where browsers turn off WebGPU and offline use, so it runs on the CPU. " +
  "Use https:// or localhost.";
const NO_ADAPTER =
  "No WebGPU adapter, so this runs on the CPU. To use the GPU, turn on graphics acceleration and WebGPU in the browser's settings.";

export class StatusItem extends Widget {
  private readonly death = this.part("borch-death");
  private readonly compute = this.part("borch-compute");
  private readonly offline = this.part("borch-offline");
  private hasWarned = false;

  constructor() {
    super();
    this.id = "borch-status";
    this.node.style.cssText =
      "display: flex; gap: 16px; align-items: center; padding: 0 8px; white-space: nowrap";
    this.node.style.font = "var(--jp-ui-font-size1) var(--jp-ui-font-family)";
    this.node.style.color = "var(--jp-ui-font-color1)";
    this.death.style.color = "var(--jp-error-color1)";
    this.showDeath(null);
    if (!isSecureContext) this.warnOnce(INSECURE);
  }

  /** One status for each running kernel. */
  showKernels(statuses: Status[]): void {
    const total = (key: "bytes" | "pooledBytes"): string =>
      megabytes(statuses.reduce((sum, status) => sum + status[key], 0));
    const [first] = statuses;
    const name = first?.backend.replace(/^webgpu/, "WebGPU").replace(/^cpu$/, "CPU");
    this.compute.textContent = first ? `${name} · ${total("bytes")}` : "";
    this.compute.title = `${total("bytes")} in tensors, and ${total("pooledBytes")} pooled for reuse`;
    if (first?.lacksAdapter) this.warnOnce(NO_ADAPTER);
  }

  /** Null takes it away. */
  showDeath(message: string | null): void {
    Object.assign(this.death, {
      hidden: !message,
      textContent: message && "Kernel died",
      title: message ?? "",
    });
  }

  showOffline(text: string, detail: string): void {
    this.offline.textContent = text;
    this.offline.title = detail;
  }

  private part(id: string): HTMLElement {
    return this.node.appendChild(Object.assign(document.createElement("span"), { id }));
  }

  private warnOnce(message: string): void {
    if (!this.hasWarned) Notification.warning(message, { autoClose: false });
    this.hasWarned = true;
  }
}
