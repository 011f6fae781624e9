"""The first release's store, and a script that puts such a store in a browser."""

import json
from pathlib import Path

# Every record of a database that a site built by that commit wrote in Chromium, with each Blob as base64.
STORED = json.loads(
    (Path(__file__).parents[1] / "files/released/store-53c1e7e.json").read_text(encoding="utf-8")
)
LOAD = """({ name, version, stores }) => new Promise((resolve) => {
  const request = indexedDB.open(name, version);
  request.onupgradeneeded = () => {
    for (const [storeName, { keyPath, records }] of Object.entries(stores)) {
      const store = request.result.createObjectStore(storeName, { keyPath });
      for (const { content, ...record } of records)
        store.put({ ...record, content: content === null ? null : new Blob([Uint8Array.fromBase64(content)]) });
    }
  };
  request.onsuccess = () => { window.firstRelease = request.result; resolve(); };
})"""
