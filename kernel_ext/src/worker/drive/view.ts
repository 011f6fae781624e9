/**
 * What one kernel remembers of the store's names and nodes, so that most calls need not wait.
 *
 * All of it is of one revision. This kernel's changes move it on, and anyone else's empties it.
 */

import { DiskError } from "../../store/errors";
import type { Id, Node } from "../../store/schema";
import type { Change, Store } from "../../store/store";
import type { Place, Tree } from "../../store/tree";
import type { Calls } from "./calls";

interface Listing {
  /** Null for a name that is known to be free. */
  names: Map<string, Node | null>;
  isWhole: boolean;
}

export class View {
  private revision = -1;
  private readonly nodes = new Map<Id, Node>();
  private readonly listings = new Map<Id, Listing>();

  constructor(
    private readonly store: Store,
    private readonly calls: Calls,
  ) {
    store.listen((change) => this.follow(change));
  }

  forget(): void {
    this.nodes.clear();
    this.listings.clear();
  }

  remembered(id: Id): Node | undefined {
    return this.nodes.get(id);
  }

  node(id: Id): Node {
    const node = this.find(id);
    if (!node) throw new DiskError("ESTALE");
    return node;
  }

  find(id: Id): Node | undefined {
    return this.calls.ask(() => this.nodes.get(id) ?? this.calls.wait(() => this.reload(id)));
  }

  at(place: Place): Node | undefined {
    return this.calls.ask(() => {
      const { names, isWhole } = this.listingOf(place.parent);
      if (isWhole || names.has(place.name)) return names.get(place.name) ?? undefined;
      const keep = (node?: Node): unknown =>
        node ? this.remember(node) : this.listingOf(place.parent).names.set(place.name, null);
      return this.calls.wait(() => this.load((tree) => tree.at(place), keep));
    });
  }

  children(parent: Id): Node[] {
    return this.calls.ask(() => {
      const { names, isWhole } = this.listingOf(parent);
      if (isWhole) return [...names.values()].filter((node) => node !== null);
      const keep = (nodes: Node[]): void => {
        for (const node of nodes) this.remember(node);
        this.listingOf(parent).isWhole = true;
      };
      return this.calls.wait(() => this.load((tree) => tree.children(parent), keep));
    });
  }

  /** From the store itself. */
  reload(id: Id): Promise<Node | undefined> {
    return this.load(
      (tree) => tree.get(id),
      (node) => node && this.remember(node),
    );
  }

  private async load<T>(work: (tree: Tree) => Promise<T>, keep: (found: T) => void): Promise<T> {
    const [revision, found] = await this.store.look((tree) =>
      Promise.all([tree.state("revision"), work(tree)]),
    );
    if (revision > this.revision) this.follow({ revision, news: [] });
    if (revision === this.revision) keep(found);
    return found;
  }

  private follow({ revision, written }: Change): void {
    if (revision !== undefined && revision <= this.revision) return;
    if (!written || revision !== this.revision + 1) this.forget();
    this.revision = revision ?? this.revision;
    for (const node of written ?? []) this.remember(node);
  }

  private listingOf(parent: Id): Listing {
    if (!this.listings.has(parent)) this.listings.set(parent, { names: new Map(), isWhole: false });
    return this.listings.get(parent) as Listing;
  }

  private remember(node: Node): void {
    const old = this.nodes.get(node.id);
    const names = old && this.listingOf(old.parent).names;
    if (old && names?.get(old.name) === old) names.set(old.name, null);
    this.nodes.set(node.id, node);
    this.listingOf(node.parent).names.set(node.name, node);
  }
}
