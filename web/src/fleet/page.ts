// The page of `wick serve`: the viewer, under pickers that choose what it is given.

import { decodeProfile } from "../data/decode";
import type { Range } from "../data/profile";
import { span } from "../logic/range";
import { splitLabel, withLabel } from "../logic/state";
import { button, element, fill } from "../ui/dom";
import type { Store } from "../ui/store";
import { Viewer } from "../ui/viewer";
import { get, getJson, type KindsAnswer, type LabelsAnswer, type SeriesAnswer } from "./api";
import { CostChart } from "./cost_chart";
import { pickers } from "./pickers";
import {
  chartKey,
  choicesUrl,
  describeQuery,
  formatQuery,
  parseQuery,
  periodOf,
  type Query,
  seriesUrl,
  viewUrl,
} from "./query";

export class FleetPage {
  private readonly tools = element("div", { class: "tools" });
  private readonly chart = new CostChart({
    chooseRange: (range, second) => this.chooseRange(range, second),
    chooseValue: (value) => this.change({ labels: withLabel(this.query.labels, chartKey(this.query), value) }),
  });
  private readonly viewer: Viewer;
  private loaded: string | null = null;
  private period: Range = { from: 0, to: 1 };
  private request = new AbortController();

  constructor(private readonly store: Store) {
    this.viewer = new Viewer(store, element("section", { class: "fleet" }, this.tools, this.chart.element));
    store.subscribe(() => this.update());
    this.update();
  }

  private get query(): Query {
    return parseQuery(this.store.state.query);
  }

  private change(changes: Partial<Query>): void {
    this.store.set({ query: formatQuery({ ...this.query, ...changes }), finding: "", range: null, baseline: null });
  }

  private chooseRange(range: Range | null, second: boolean): void {
    const { baseline, range: first } = this.query;
    this.change({ range, baseline: second ? (baseline ?? first) : null });
  }

  private compareWithEarlier(): void {
    const range = this.query.range ?? this.period;
    this.change({ baseLabel: "", baseline: { from: range.from - span(range), to: range.from } });
  }

  /** The server's answer has no labels left to filter by, so those of a link are passed on to the server. */
  private moveLabelsToQuery(): void {
    const adopt = (labels: string[], label: string): string[] => withLabel(labels, ...splitLabel(label));
    const labels = this.store.state.labels.reduce(adopt, this.query.labels);
    this.store.amend({ labels: [], query: formatQuery({ ...this.query, labels }) });
  }

  private update(): void {
    if (this.store.state.labels.length > 0) this.moveLabelsToQuery();
    if (this.loaded === this.store.state.query) this.chart.redraw();
    else void this.load();
  }

  private async load(): Promise<void> {
    this.loaded = this.store.state.query;
    this.request.abort();
    const { signal } = (this.request = new AbortController());
    this.period = periodOf(this.query, Math.ceil(Date.now() / 1000));
    delete document.documentElement.dataset.ready;
    const results = await Promise.allSettled([this.loadPickers(signal), this.loadProfile(signal)]);
    if (signal.aborted) return;
    const failure = results.find((result) => result.status === "rejected");
    if (failure) this.viewer.say(failure.reason instanceof Error ? failure.reason.message : "The request failed.");
    document.documentElement.dataset.ready = "true";
  }

  private async loadPickers(signal: AbortSignal): Promise<void> {
    const { query, period } = this;
    const [{ kinds }, { labels }] = await Promise.all([
      getJson<KindsAnswer>(choicesUrl("kinds", period), signal),
      getJson<LabelsAnswer>(choicesUrl("labels", period), signal),
    ]);
    const show = (event: string): void => {
      const offer = { kinds: kinds.map(({ name }) => name), event, labels: new Map(Object.entries(labels)) };
      fill(
        this.tools,
        ...pickers(
          query,
          offer,
          (changes) => this.change(changes),
          () => this.compareWithEarlier(),
        ),
        button("Refresh", {}, () => void this.load()),
        element("span", { class: "hint" }, "Drag a range; Shift-drag a second to compare"),
      );
    };
    // The pickers come first, so that a choice which the server refuses can be undone.
    show(query.event);
    const answer = await getJson<SeriesAnswer>(seriesUrl(query, period), signal);
    if (kinds.length > 1 && answer.event !== query.event) show(answer.event);
    this.chart.draw({ answer, key: chartKey(query), period, range: query.range, baseline: query.baseline });
  }

  private async loadProfile(signal: AbortSignal): Promise<void> {
    const { query, period } = this;
    const response = await get(viewUrl(query, period), signal);
    const profile = await decodeProfile(new Uint8Array(await response.arrayBuffer()));
    // The service has its picker already.
    const labelSets = profile.labelSets.map((labels) => new Map([...labels].filter(([key]) => key !== "service")));
    if (!signal.aborted) this.viewer.show({ ...profile, labelSets, title: describeQuery(query), normalize: true });
  }
}
