// The controls that choose what `wick serve` is asked for.

import { formatDate, formatSeconds } from "../logic/format";
import { labelValue, splitLabel, withLabel } from "../logic/state";
import { type Child, choice, element } from "../ui/dom";
import type { Query } from "./query";

const LENGTHS: [string, string][] = [
  ["300", "5 minutes"],
  ["900", "15 minutes"],
  ["3600", "1 hour"],
  ["21600", "6 hours"],
  ["86400", "24 hours"],
  ["604800", "7 days"],
];
const MOST_OPTIONS = 2000;

export interface Offer {
  kinds: string[];
  event: string;
  labels: Map<string, string[]>;
}

type Change = (changes: Partial<Query>) => void;

function options(values: string[], current: string): [string, string][] {
  return [...new Set([...values.slice(0, MOST_OPTIONS), current])].filter(Boolean).map((value) => [value, value]);
}

function labelPicker(query: Query, offer: Offer, key: string, change: Change): Child {
  const current = labelValue(query.labels, key);
  const name = key === "service" ? "Service" : key;
  return choice(name, [["", "all"], ...options(offer.labels.get(key) ?? [], current)], current, (value) => {
    const stopsComparing = !value && splitLabel(query.baseLabel)[0] === key;
    change({ labels: withLabel(query.labels, key, value), baseLabel: stopsComparing ? "" : query.baseLabel });
  });
}

/** Labels get a picker each only once they are in use, since a fleet can have dozens. */
function labelPickers(query: Query, offer: Offer, change: Change): Child[] {
  const keys = new Set(["service", ...query.labels.map((label) => splitLabel(label)[0])]);
  const unused = [...offer.labels.keys()].filter((key) => !keys.has(key));
  const add = (key: string): void => change({ labels: withLabel(query.labels, key, offer.labels.get(key)?.[0] ?? "") });
  return [
    ...[...keys].map((key) => labelPicker(query, offer, key, change)),
    unused.length > 0 && choice("Label", [["", "add…"], ...options(unused, "")], "", add),
  ];
}

function timePickers(query: Query, change: Change): Child[] {
  const length = String(query.length);
  const known = LENGTHS.some(([seconds]) => seconds === length);
  const lengths = known ? LENGTHS : [...LENGTHS, [length, formatSeconds(query.length)] as const];
  const end = element("input", { type: "datetime-local", "aria-label": "Until", title: "Leave it empty for now" });
  end.value = query.end ? formatDate(query.end).slice(0, 16).replace(" ", "T") : "";
  const unselected = { range: null, baseline: null };
  end.addEventListener("change", () => change({ ...unselected, end: new Date(end.value).getTime() / 1000 || 0 }));
  return [
    choice("Last", lengths, length, (seconds) => change({ ...unselected, length: Number(seconds) })),
    element("label", { class: "choice" }, element("span", {}, "until"), end),
  ];
}

/** Offers the time before the selection, and every other value of each label that is chosen. */
function comparePicker(query: Query, offer: Offer, change: Change, compareWithEarlier: () => void): Child {
  const others = query.labels.flatMap((label) => {
    const [key] = splitLabel(label);
    return (offer.labels.get(key) ?? []).map((value) => `${key}=${value}`).filter((other) => other !== label);
  });
  const earlier = ["earlier", query.baseline ? "the other range" : "the time just before"] as const;
  const current = query.baseLabel || (query.baseline ? "earlier" : "");
  return choice("Compare with", [["", "nothing"], earlier, ...options(others, query.baseLabel)], current, (value) => {
    if (value === "earlier") compareWithEarlier();
    else change({ baseline: null, baseLabel: value });
  });
}

export function pickers(query: Query, offer: Offer, change: Change, compareWithEarlier: () => void): Child[] {
  return [
    ...labelPickers(query, offer, change),
    offer.kinds.length > 1 &&
      choice("Kind", options(offer.kinds, offer.event), offer.event, (event) => change({ event })),
    ...timePickers(query, change),
    comparePicker(query, offer, change, compareWithEarlier),
  ];
}
