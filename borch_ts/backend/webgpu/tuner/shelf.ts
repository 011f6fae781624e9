/** Where the tuner's winners outlive the kernel: the origin's IndexedDB. Both methods reject if there is none. */

const [DATABASE, STORE] = ["borch-tuner", "winners"];

const outcomeOf = <T>(request: IDBRequest<T>): Promise<T> =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

async function ask<T>(
  mode: IDBTransactionMode,
  request: (store: IDBObjectStore) => IDBRequest<T>,
): Promise<T> {
  const opening = indexedDB.open(DATABASE);
  opening.onupgradeneeded = () => opening.result.createObjectStore(STORE);
  const database = await outcomeOf(opening);
  try {
    return await outcomeOf(request(database.transaction(STORE, mode).objectStore(STORE)));
  } finally {
    database.close();
  }
}

export const shelf = {
  read: (key: string): Promise<unknown> => ask("readonly", (store) => store.get(key)),
  write: (key: string, value: unknown): Promise<unknown> =>
    ask("readwrite", (store) => store.put(value, key)),
};
