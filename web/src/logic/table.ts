// Which functions the table lists, and in what order.

import { ROOT } from "../data/profile";
import type { Analysis } from "./analysis";
import type { State } from "./state";

export type Column = Exclude<State["sort"], "auto">;

export function sortColumn({ state, comparison }: Analysis): Column {
  if (comparison) return state.sort === "auto" ? "change" : state.sort;
  return state.sort === "total" || state.sort === "name" ? state.sort : "self";
}

/** A function's own weight on the earlier side, scaled when shares are compared. */
export function earlierSelf({ functions, comparison }: Analysis, fn: number): number {
  return (functions.before?.self.weight[fn] ?? 0) * (comparison?.scale ?? 1);
}

/** The functions that have samples and match the search: figures fall and names rise, unless turned round. */
export function tableRows(analysis: Analysis): number[] {
  const { functions, search, state, comparison } = analysis;
  const { after, before } = functions;
  const column = sortColumn(analysis);
  return analysis.memo("rows", [functions, search, column, state.ascending, comparison], () => {
    const figures: Record<Column, (fn: number) => number> = {
      self: (fn) => after.self.weight[fn],
      total: (fn) => after.total.weight[fn],
      before: (fn) => earlierSelf(analysis, fn),
      change: (fn) => Math.abs(after.self.weight[fn] - earlierSelf(analysis, fn)),
      name: (fn) => -fn,
    };
    const rows = [...after.total.weight.keys()].filter(
      (fn) => fn !== ROOT && (after.total.weight[fn] || before?.total.weight[fn]) && (search?.functions[fn] ?? 1),
    );
    const keys = after.total.weight.map((_, fn) => figures[column](fn));
    const [self, total] = [after.self.weight, after.total.weight];
    rows.sort((a, b) => keys[b] - keys[a] || self[b] - self[a] || total[b] - total[a] || a - b);
    return state.ascending ? rows.reverse() : rows;
  });
}
