// A cursor over the payload's varints and length-prefixed text.

type Column = Uint8Array | Int32Array | Float64Array;

export class ByteReader {
  private position = 0;

  constructor(private readonly bytes: Uint8Array) {}

  varint(): number {
    return this.column(new Float64Array(1))[0];
  }

  /** Fills `column`, which must be all zeros, with the next varints. */
  column<T extends Column>(column: T): T {
    const { bytes } = this;
    let at = this.position;
    for (let i = 0; i < column.length && at <= bytes.length; i++) {
      let byte = bytes[at++];
      let value = byte & 127;
      // Multiplies instead of shifting, because weights pass 32 bits.
      for (let scale = 128; byte > 127; scale *= 128) {
        byte = bytes[at++];
        value += (byte & 127) * scale;
      }
      // Whole columns are often 0, and their memory need never be touched.
      if (value !== 0) column[i] = value;
    }
    this.advanceTo(at);
    return column;
  }

  private advanceTo(position: number): void {
    if (position > this.bytes.length) throw new Error("the profile's data ends early");
    this.position = position;
  }

  text(): string {
    const length = this.varint();
    const start = this.position;
    this.advanceTo(start + length);
    return new TextDecoder("utf-8", { ignoreBOM: true }).decode(this.bytes.subarray(start, this.position));
  }
}

export function fromBase64(text: string): Uint8Array<ArrayBuffer> {
  const { fromBase64: native } = Uint8Array as { fromBase64?: (text: string) => Uint8Array<ArrayBuffer> };
  if (native) return native(text);
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return bytes;
}

export async function gunzip(bytes: Uint8Array<ArrayBuffer>): Promise<Uint8Array> {
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}
