// Holds the state, keeps it in the URL so that Back and links work, and tells the page when to draw.

import { formatFragment, parseFragment, type State } from "../logic/state";

const URL_DELAY_MS = 200;

export class Store {
  state = parseFragment(location.hash);
  private readonly listeners: (() => void)[] = [];
  private frame = 0;
  private urlTimer = 0;

  constructor() {
    addEventListener("popstate", () => {
      clearTimeout(this.urlTimer);
      this.urlTimer = 0;
      this.state = parseFragment(location.hash);
      this.notify();
    });
  }

  subscribe(listener: () => void): void {
    this.listeners.push(listener);
  }

  /** A step that Back undoes. */
  set(changes: Partial<State>): void {
    if (this.urlTimer) this.writeUrl();
    const before = formatFragment(this.state);
    this.state = { ...this.state, ...changes };
    if (formatFragment(this.state) !== before) history.pushState(null, "", `#${formatFragment(this.state)}`);
    this.notify();
  }

  /** Part of the last step, such as a move in a drag. Browsers limit how often the URL may change, so that waits. */
  amend(changes: Partial<State>): void {
    this.state = { ...this.state, ...changes };
    this.urlTimer ||= window.setTimeout(() => this.writeUrl(), URL_DELAY_MS);
    this.notifySoon();
  }

  notifySoon(): void {
    this.frame ||= requestAnimationFrame(() => this.notify());
  }

  private notify(): void {
    cancelAnimationFrame(this.frame);
    this.frame = 0;
    for (const listener of this.listeners) listener();
  }

  private writeUrl(): void {
    clearTimeout(this.urlTimer);
    this.urlTimer = 0;
    history.replaceState(null, "", `#${formatFragment(this.state)}`);
  }
}
