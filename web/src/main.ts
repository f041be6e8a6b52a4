// Starts the page: on the profile that it carries, or else as the page of `wick serve`.

import { fromBase64 } from "./data/bytes";
import { decodeProfile } from "./data/decode";
import { FleetPage } from "./fleet/page";
import { Store } from "./ui/store";
import { Viewer } from "./ui/viewer";

async function openCarried(store: Store, payload: string): Promise<void> {
  const viewer = new Viewer(store, null);
  try {
    viewer.show(await decodeProfile(fromBase64(payload)));
    document.documentElement.dataset.ready = "true";
  } catch (error) {
    viewer.say(`This page is damaged, or the browser is too old for it: ${String(error)}`);
  }
}

const payload = document.getElementById("payload")?.textContent;
if (payload) void openCarried(new Store(), payload);
else new FleetPage(new Store());
