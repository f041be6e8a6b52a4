// The answers of `wick serve`, which docs/http-api.md describes.

export interface KindsAnswer {
  kinds: { name: string }[];
}

export interface LabelsAnswer {
  labels: Record<string, string[]>;
}

export interface SeriesAnswer {
  event: string;
  unit: string;
  step_ms: number;
  /** The biggest first. A point is a time in ms and a weight. */
  series: { labels: Partial<Record<string, string>>; total: number; points: [number, number][] }[];
}

/** The address is built without the page's own credentials, which fetch() refuses; the browser still sends them. */
export async function get(path: string, signal: AbortSignal): Promise<Response> {
  const response = await fetch(new URL(path, location.origin + location.pathname), { signal });
  if (!response.ok) throw new Error((await response.text()).trim() || response.statusText);
  return response;
}

export async function getJson<Answer>(path: string, signal: AbortSignal): Promise<Answer> {
  return (await (await get(path, signal)).json()) as Answer;
}
