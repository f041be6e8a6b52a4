// Builds elements. Text only ever enters the page as text nodes.

export type Child = Node | string | null | false;

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Record<string, string> = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  fill(made, ...children);
  return made;
}

/** Replaces the children, and keeps the keyboard's place when the focused one is replaced. */
export function fill(parent: HTMLElement, ...children: Child[]): void {
  const focusable = (): HTMLElement[] => [...parent.querySelectorAll<HTMLElement>("button, select, input")];
  const hadFocus = parent.contains(document.activeElement);
  const place = hadFocus ? focusable().findIndex((control) => control === document.activeElement) : -1;
  parent.replaceChildren(...children.filter((child) => child !== null && child !== false));
  if (place >= 0) (focusable().at(place) ?? focusable().at(-1))?.focus({ preventScroll: true });
}

export function button(label: Child, attributes: Record<string, string>, onClick: () => void): HTMLButtonElement {
  const made = element("button", { type: "button", ...attributes }, label);
  made.addEventListener("click", onClick);
  return made;
}

export function toggle(label: string, hint: string, on: boolean, onChange: (on: boolean) => void): HTMLButtonElement {
  return button(label, { "aria-pressed": String(on), title: hint }, () => onChange(!on));
}

/** A labelled drop-down list of [value, text] pairs. */
export function choice<Value extends string>(
  label: string,
  options: (readonly [Value, string])[],
  current: Value,
  onChange: (value: Value) => void,
): HTMLElement {
  const list = element("select", { "aria-label": label });
  for (const [value, text] of options) list.append(new Option(text, value, false, value === current));
  list.addEventListener("change", () => onChange(list.value as Value));
  return element("label", { class: "choice" }, element("span", {}, label), list);
}

export function swatch(color: string): HTMLElement {
  const made = element("i", { class: "swatch" });
  made.style.background = color;
  return made;
}

/** A cell's text over a bar that shows `fraction`. */
export function barCell(text: string, fraction: number, color: string): HTMLElement {
  const cell = element("td", { class: "number bar" }, text);
  cell.style.setProperty("--fraction", String(Math.min(1, fraction || 0)));
  cell.style.setProperty("--bar", color);
  return cell;
}

export function cssColor(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

/** Any CSS colour as #rrggbb; grey for one that the browser does not know. */
export function toHexColor(color: string): string {
  const context = resetCanvas(document.createElement("canvas"), 1, 1);
  context.fillStyle = "#808080";
  context.fillStyle = color;
  return context.fillStyle.startsWith("#") ? context.fillStyle : "#808080";
}

/** Clears a canvas and sizes it in CSS pixels, sharp on any screen. */
export function resetCanvas(canvas: HTMLCanvasElement, width: number, height: number): CanvasRenderingContext2D {
  const [columns, rows] = [Math.round(width * devicePixelRatio), Math.round(height * devicePixelRatio)];
  if (canvas.width !== columns || canvas.height !== rows) Object.assign(canvas, { width: columns, height: rows });
  canvas.style.width = `${width}px`;
  canvas.style.height = `${height}px`;
  const context = canvas.getContext("2d");
  if (!context) throw new Error("this browser cannot draw on a canvas");
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, width, height);
  return context;
}

const SHORTEST_DRAG = 3;

export interface Point {
  x: number;
  y: number;
}

export function pointIn(target: HTMLElement, event: MouseEvent): Point {
  const { left, top } = target.getBoundingClientRect();
  return { x: event.clientX - left, y: event.clientY - top };
}

export interface DragHandlers {
  /** Returns what to call at each move; `first` is true for the first. */
  start: (from: Point, event: PointerEvent) => (to: Point, first: boolean) => void;
  click?: (at: Point) => void;
  end?: () => void;
}

export function onDrag(target: HTMLElement, handlers: DragHandlers): void {
  let drag: { from: Point; move: (to: Point, first: boolean) => void; moved: boolean } | null = null;
  target.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    const from = pointIn(target, event);
    drag = { from, move: handlers.start(from, event), moved: false };
    target.setPointerCapture(event.pointerId);
  });
  target.addEventListener("pointermove", (event) => {
    const to = pointIn(target, event);
    if (!drag || (!drag.moved && Math.hypot(to.x - drag.from.x, to.y - drag.from.y) < SHORTEST_DRAG)) return;
    drag.move(to, !drag.moved);
    drag.moved = true;
  });
  target.addEventListener("pointerup", () => {
    if (drag?.moved) handlers.end?.();
    else if (drag) handlers.click?.(drag.from);
    drag = null;
  });
  target.addEventListener("pointercancel", () => (drag = null));
}
