// Reads the payload that src/render/html_payload.h describes.

import { ByteReader, gunzip } from "./bytes";
import type { Finding, Functions, MemoryReading, Nodes, Profile, RuntimeEvent, Series, Summary } from "./profile";

interface SeriesHeader {
  kind: string;
  unit: string;
  before: boolean;
  timed: boolean;
  length: number;
  /** What counts and weights were multiplied by. */
  scale: number;
  findings: Finding[];
}

interface Header extends Summary {
  /** Seconds in one unit of the time column. */
  tick: number;
  frameKinds: string[];
  labelSets: Record<string, string>[];
  series: SeriesHeader[];
  events: RuntimeEvent[];
  memory: MemoryReading[];
}

function readFunctions(reader: ByteReader, frameKinds: string[]): Functions {
  const length = reader.varint();
  const strings = (): string[] => reader.text().split("\0", length);
  return {
    name: strings(),
    file: strings(),
    module: strings(),
    kind: Array.from(reader.column(new Uint8Array(length)), (kind) => frameKinds[kind]),
    origin: reader.column(new Uint8Array(length)),
    waits: reader.column(new Uint8Array(length)),
  };
}

function readNodes(reader: ByteReader): Nodes {
  const length = reader.varint();
  const parent = reader.column(new Int32Array(length));
  for (let node = 0; node < length; node++) parent[node] = node - parent[node];
  return {
    parent,
    fn: reader.column(new Int32Array(length)),
    line: reader.column(new Int32Array(length)),
    inlined: reader.column(new Uint8Array(length)),
  };
}

function readSeries(reader: ByteReader, header: SeriesHeader, tick: number): Series {
  const { length, timed, scale, ...description } = header;
  const time = reader.column(new Float64Array(timed ? length : 0));
  for (let i = 0, ticks = 0; i < time.length; i++) {
    ticks += time[i];
    time[i] = ticks * tick;
  }
  const amounts = (): Float64Array => {
    const column = reader.column(new Float64Array(length));
    return scale === 1 ? column : column.map((value) => value / scale);
  };
  return {
    ...description,
    time,
    node: reader.column(new Int32Array(length)),
    labelSet: reader.column(new Int32Array(length)),
    count: amounts(),
    weight: amounts(),
  };
}

export async function decodeProfile(payload: Uint8Array<ArrayBuffer>): Promise<Profile> {
  const reader = new ByteReader(await gunzip(payload));
  const { tick, frameKinds, labelSets, series, ...rest } = JSON.parse(reader.text()) as Header;
  return {
    ...rest,
    events: rest.events.sort((a, b) => a.time - b.time),
    memory: rest.memory.sort((a, b) => a.time - b.time),
    labelSets: labelSets.map((labels) => new Map(Object.entries(labels))),
    functions: readFunctions(reader, frameKinds),
    nodes: readNodes(reader),
    series: series.map((header) => readSeries(reader, header, tick)),
  };
}
