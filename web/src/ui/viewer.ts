// Puts the page together and redraws it when the state changes.

import type { Profile } from "../data/profile";
import { Analysis } from "../logic/analysis";
import { backdrop } from "../logic/colors";
import { inheritedKinds } from "../logic/inherit";
import { legend } from "../logic/paint";
import { toSvg } from "../logic/scene";
import type { State } from "../logic/state";
import { ChartView } from "./chart_view";
import { filters, switches, tabs } from "./controls";
import { button, element, fill, toHexColor } from "./dom";
import { findings } from "./findings";
import { FunctionView } from "./function_view";
import { GraphView } from "./graph_view";
import { footer, heading } from "./header";
import type { Part, View } from "./part";
import { SearchBox } from "./search_box";
import { helpDialog, STATE_KEYS } from "./shortcuts";
import type { Store } from "./store";
import { characterWidth } from "./surface";
import { TableView } from "./table_view";
import { Timeline } from "./timeline";
import { hideTooltip } from "./tooltip";

const prefersDark = matchMedia("(prefers-color-scheme: dark)");

function isDark({ theme }: State): boolean {
  return theme === "auto" ? prefersDark.matches : theme === "dark";
}

/** Whether a key is meant for the control that has the focus. */
function isForControl({ target, key }: KeyboardEvent): boolean {
  if (target instanceof HTMLButtonElement) return key === "Enter" || key === " ";
  return target instanceof HTMLInputElement || target instanceof HTMLSelectElement;
}

export class Viewer {
  private readonly views: Record<State["view"], View>;
  private readonly timeline: Timeline;
  private readonly search: SearchBox;
  private readonly parts: Part[];
  private readonly help = helpDialog();
  private readonly main = element("main");
  private readonly content: HTMLElement;
  private readonly title: HTMLElement;
  private readonly message = element("p", { class: "message", role: "alert" });
  private analysis: Analysis | null = null;
  private drawnSize = "";

  /** `pickers` goes under the top line; `wick serve` chooses what to load there. */
  constructor(
    private readonly store: Store,
    pickers: HTMLElement | null,
  ) {
    this.views = {
      graph: new GraphView(store),
      chart: new ChartView(store),
      table: new TableView(store),
      function: new FunctionView(store),
    };
    this.timeline = new Timeline(store);
    this.search = new SearchBox(store);
    const [title, cards, tabList, bottom] = [heading(), findings(store), tabs(store), footer(store)];
    const [filterList, switchList] = [filters(store), switches(store)];
    this.parts = [title, cards, tabList, filterList, this.search, switchList, bottom, this.timeline];
    const bar = element("div", { class: "bar" }, tabList.element, filterList.element, this.search.element);
    const sections = [cards.element, this.timeline.element, bar, switchList.element, this.main, bottom.element];
    this.content = element("div", { class: "page" }, ...sections);
    this.title = title.element;
    fill(document.body, this.topLine(), pickers, this.message, this.content, this.help);
    store.subscribe(() => this.draw());
    addEventListener("keydown", (event) => this.onKey(event));
    new ResizeObserver(() => this.onResize()).observe(this.main);
    prefersDark.addEventListener("change", () => store.notifySoon());
    this.say("Loading…");
  }

  show(profile: Profile): void {
    if (profile.series.length === 0) {
      this.say("There are no samples to show.");
      return;
    }
    const functions = { ...profile.functions, kind: inheritedKinds(profile) };
    const groups = profile.groups.map((group) => ({ ...group, color: toHexColor(group.color) }));
    this.analysis = new Analysis({ ...profile, groups, functions }, this.store.state);
    this.draw();
  }

  /** Shows `text` in place of a profile. */
  say(text: string): void {
    this.analysis = null;
    this.message.textContent = text;
    this.draw();
  }

  private topLine(): HTMLElement {
    return element(
      "header",
      {},
      element("span", { class: "brand" }, "wick"),
      this.title,
      button("Export SVG", { title: "Save this view (E)" }, () => this.exportSvg()),
      button("Theme", { title: "Light or dark (D)" }, () => this.switchTheme()),
      button("?", { "aria-label": "Keys", title: "Keys (?)" }, () => this.help.showModal()),
    );
  }

  private draw(): void {
    const { analysis } = this;
    const dark = isDark(this.store.state);
    document.documentElement.dataset.theme = dark ? "dark" : "light";
    this.message.hidden = analysis !== null;
    this.content.hidden = analysis === null;
    this.title.style.visibility = analysis ? "" : "hidden";
    if (!analysis) return;
    analysis.state = this.store.state;
    analysis.dark = dark;
    hideTooltip();
    for (const part of this.parts) part.draw(analysis);
    const view = this.views[analysis.view];
    if (!view.element.isConnected) fill(this.main, view.element);
    view.draw(analysis);
    this.drawnSize = this.size();
  }

  private size(): string {
    return `${this.main.clientWidth}x${this.main.clientHeight}`;
  }

  private onResize(): void {
    if (this.size() !== this.drawnSize) this.store.notifySoon();
  }

  private onKey(event: KeyboardEvent): void {
    const { analysis } = this;
    if (!analysis || event.altKey || this.help.open) return;
    const withControl = event.ctrlKey || event.metaKey;
    const key = withControl && event.key === "f" ? "/" : event.key;
    if (withControl ? key !== "/" : isForControl(event)) return;
    const actions = new Map([
      ["/", () => this.search.input.select()],
      ["n", () => this.search.step(1)],
      ["N", () => this.search.step(-1)],
      ["d", () => this.switchTheme()],
      ["e", () => this.exportSvg()],
      ["?", () => this.help.showModal()],
    ]);
    const [action, change] = [actions.get(key), STATE_KEYS.get(key)];
    if (action) action();
    else if (change) this.store.set(change(this.store.state));
    else if (!this.views[analysis.view].onKey(event, analysis) && !this.timeline.onKey(key, analysis)) return;
    event.preventDefault();
  }

  private switchTheme(): void {
    this.store.amend({ theme: isDark(this.store.state) ? "light" : "dark" });
  }

  private exportSvg(): void {
    const { analysis } = this;
    if (!analysis) return;
    const sheet = {
      title: `${analysis.profile.title} (${analysis.series.kind})`,
      background: backdrop(analysis.dark),
      legend: legend(analysis),
      scenes: this.views[analysis.view].scenes(analysis),
    };
    const href = URL.createObjectURL(new Blob([toSvg(sheet, characterWidth)], { type: "image/svg+xml" }));
    element("a", { href, download: `wick-${analysis.view}.svg` }).click();
    URL.revokeObjectURL(href);
  }
}
