// The script inside a standalone SVG: click to zoom, and search. src/render/svg.c draws what it works on.

interface Box {
  group: SVGGElement;
  rect: SVGRectElement;
  title: string;
  name: string;
  fill: string;
  /** In the profile's own unit, from the left edge. */
  start: number;
  value: number;
  y: number;
}

const MATCH_COLOR = "rgb(230,0,230)";
const SVG_NAMESPACE = "http://www.w3.org/2000/svg";

function element(id: string): HTMLElement {
  const found = document.getElementById(id);
  if (!found) throw new Error(`no element ${id}`);
  return found;
}

const container = element("frames");
const setting = (name: string): number => Number(container.getAttribute(`data-${name}`));
const left = setting("left");
const width = setting("width");
const characterWidth = setting("character-width");
const growsDown = setting("inverted") === 1;

const boxes: Box[] = Array.from(container.children).map((child) => {
  const group = child as SVGGElement;
  const rect = group.children[1] as SVGRectElement;
  const title = group.children[0].textContent;
  const [start, value, nameLength] = (group.getAttribute("data-box") ?? "").split(" ").map(Number);
  const name = Array.from(title).slice(0, nameLength).join("");
  return { group, rect, title, name, fill: rect.getAttribute("fill") ?? "", start, value, y: rect.y.baseVal.value };
});
const boxOfGroup = new Map<Element, Box>(boxes.map((box) => [box.group, box]));
const root = boxes[0];
let focus = root;
let pattern: string | undefined;
let ignoresCase = false;

function label(box: Box, x: number, boxWidth: number): void {
  const room = Math.floor((boxWidth - 9) / characterWidth);
  let text = box.group.children.item(2);
  if (!text && room < 3) return;
  text ??= box.group.appendChild(document.createElementNS(SVG_NAMESPACE, "text"));
  text.setAttribute("x", String(x + 3));
  text.setAttribute("y", String(box.y + setting("baseline")));
  const characters = Array.from(box.name);
  const head = Math.floor((room - 1) / 2);
  const fitted = [...characters.slice(0, head), "…", ...characters.slice(characters.length - (room - 1 - head))];
  text.textContent = room < 3 ? "" : (characters.length <= room ? characters : fitted).join("");
}

function overlap(a: Box, b: Box): number {
  return Math.min(a.start + a.value, b.start + b.value) - Math.max(a.start, b.start);
}

function zoom(target: Box): void {
  focus = target;
  for (const box of boxes) {
    // Sums of fractions are not exact, so neighbours may overlap by a hair.
    const isShown = overlap(box, target) > Math.min(box.value, target.value) / 2;
    const isCaller = growsDown ? box.y < target.y : box.y > target.y;
    box.group.setAttribute("class", !isShown ? "hidden" : isCaller ? "caller" : "");
    if (!isShown) continue;
    const x = left + (isCaller ? 0 : ((box.start - target.start) / target.value) * width);
    const boxWidth = isCaller ? width : (box.value / target.value) * width;
    box.rect.setAttribute("x", String(x));
    box.rect.setAttribute("width", String(boxWidth));
    label(box, x, boxWidth);
  }
  element("unzoom").setAttribute("class", target === root ? "hidden" : "button");
  highlight();
}

function compile(text: string): RegExp {
  const flags = ignoresCase ? "i" : "";
  try {
    return new RegExp(text, flags);
  } catch {
    return new RegExp(text.replace(/[^\w\s]/g, "\\$&"), flags);
  }
}

function highlight(): void {
  const expression = pattern === undefined ? undefined : compile(pattern);
  let matched = 0;
  let counted: Box | undefined;
  // Callers come before their callees, so a match inside the last one counted adds nothing.
  for (const box of boxes) {
    const matches = box !== root && expression?.test(box.name) === true;
    box.rect.setAttribute("fill", matches ? MATCH_COLOR : box.fill);
    if (!matches || (counted && overlap(box, counted) > box.value / 2)) continue;
    counted = box;
    matched += Math.max(overlap(box, focus), 0);
  }
  element("matched").textContent = expression ? `Matched: ${((100 * matched) / focus.value).toFixed(1)}%` : "";
  element("search").textContent = expression ? "Reset Search" : "Search";
  element("ignorecase").setAttribute("class", ignoresCase ? "button on" : "button");
}

function search(text: string | null): void {
  pattern = text === null || text === "" ? undefined : text;
  highlight();
}

const ask = (): string | null => prompt("Search for a regular expression");
const boxAt = (event: Event): Box | undefined => boxOfGroup.get((event.target as Element).parentNode as Element);

container.addEventListener("click", (event) => zoom(boxAt(event) ?? focus));
container.addEventListener("mouseover", (event) => (element("details").textContent = boxAt(event)?.title ?? ""));
container.addEventListener("mouseout", () => (element("details").textContent = ""));
element("unzoom").addEventListener("click", () => zoom(root));
element("search").addEventListener("click", () => search(pattern === undefined ? ask() : null));
element("ignorecase").addEventListener("click", () => {
  ignoresCase = !ignoresCase;
  highlight();
});
window.addEventListener("keydown", (event) => {
  if (event.key === "Escape") zoom(root);
  if (event.key !== "F3" && !(event.ctrlKey && event.key === "f")) return;
  event.preventDefault();
  search(ask());
});
search(new URLSearchParams(location.search).get("s"));

export {};
