// Everything that the user has chosen, and its spelling in the URL's fragment.

import type { Range } from "../data/profile";

const CHOICES = {
  view: ["graph", "chart", "table", "function"],
  order: ["name", "weight"],
  runtime: ["skip", "all", "hide"],
  color: ["auto", "kind", "module", "group"],
  width: ["both", "before", "after"],
  scale: ["auto", "absolute", "shares"],
  sort: ["auto", "self", "total", "before", "change", "name"],
  heat: ["auto", "on", "off"],
  theme: ["auto", "light", "dark"],
} as const;
const FLAGS = ["icicle", "reversed", "fold", "idle", "threads", "ascending"] as const;
const TEXTS = ["kind", "zoom", "search", "fn", "finding", "query"] as const;
const RANGES = ["range", "baseline", "window"] as const;

type Choices = { -readonly [Key in keyof typeof CHOICES]: (typeof CHOICES)[Key][number] };

export type State = Choices &
  Record<(typeof FLAGS)[number], boolean> &
  Record<(typeof TEXTS)[number], string> &
  Record<(typeof RANGES)[number], Range | null> & {
    /** Filters, each KEY=VALUE. */
    labels: string[];
  };

export function formatRange(range: Range): string {
  return `${+range.from.toFixed(6)}_${+range.to.toFixed(6)}`;
}

export function parseRange(text: string | null): Range | null {
  const [from, to] = (text ?? "").split("_").map(Number);
  return from >= 0 && to > from && Number.isFinite(to) ? { from, to } : null;
}

/** Anything missing or unknown gets its default, so that an edited link still opens. */
export function parseFragment(fragment: string): State {
  const query = new URLSearchParams(fragment.replace(/^#/, ""));
  const state: Record<string, unknown> = { labels: query.getAll("label").filter((label) => label.includes("=")) };
  for (const [key, options] of Object.entries<readonly string[]>(CHOICES)) {
    state[key] = options.find((option) => option === query.get(key)) ?? options[0];
  }
  for (const key of FLAGS) state[key] = query.get(key) === "1";
  for (const key of TEXTS) state[key] = query.get(key) ?? "";
  for (const key of RANGES) state[key] = parseRange(query.get(key));
  return state as State;
}

export function formatFragment(state: State): string {
  const query = new URLSearchParams();
  for (const key of Object.keys(CHOICES) as (keyof Choices)[]) {
    if (state[key] !== CHOICES[key][0]) query.set(key, state[key]);
  }
  for (const key of FLAGS) if (state[key]) query.set(key, "1");
  for (const key of TEXTS) if (state[key]) query.set(key, state[key]);
  for (const key of RANGES) {
    const range = state[key];
    if (range) query.set(key, formatRange(range));
  }
  for (const label of state.labels) query.append("label", label);
  return query.toString();
}

export function splitLabel(label: string): [key: string, value: string] {
  const equals = label.indexOf("=");
  return [label.slice(0, equals), label.slice(equals + 1)];
}

/** The value that `labels` asks of `key`, or "". */
export function labelValue(labels: string[], key: string): string {
  return new Map(labels.map(splitLabel)).get(key) ?? "";
}

/** `labels` with `key` set to `value`, or removed when that is "". */
export function withLabel(labels: string[], key: string, value: string): string[] {
  const others = labels.filter((label) => splitLabel(label)[0] !== key);
  return value ? [...others, `${key}=${value}`] : others;
}
