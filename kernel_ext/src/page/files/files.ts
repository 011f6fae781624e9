/** The user's files as the page has them. */

import type { DriveAddress } from "../../protocol";
import { Disk } from "../../store/disk";
import type { Node } from "../../store/schema";
import { Shipped, type ShippedFile } from "../../store/shipped";
import { type Obstacles, Store } from "../../store/store";

export class Files {
  readonly disk: Disk;
  readonly shipped: Shipped;

  private constructor(
    readonly store: Store,
    readonly address: DriveAddress,
    listing: Record<string, ShippedFile>,
  ) {
    this.disk = new Disk(store, address.shippedUrl);
    this.shipped = new Shipped(store, new Map(Object.entries(listing)));
  }

  static async open(storeName: string, siteUrl: string, obstacles: Obstacles): Promise<Files> {
    const [store, listing] = await Promise.all([
      Store.open(storeName, obstacles),
      fetch(`${siteUrl}borch/files.json`, { cache: "no-cache" }).then((response) => response.json()),
    ]);
    return new Files(store, { storeName, shippedUrl: `${siteUrl}files/` }, listing);
  }

  find(path: string): Promise<Node | undefined> {
    return this.store.look((tree) => tree.find(path));
  }

  async read({ id }: Node): Promise<Blob> {
    return (await this.disk.snapshot(id)).blob;
  }

  freePath(path: string, label: string, separator?: string): Promise<string> {
    return this.store.look((tree) => tree.freePath(path, label, separator));
  }
}
