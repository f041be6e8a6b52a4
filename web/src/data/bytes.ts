// A cursor over the payload's varints and length-prefixed text.

type Column = Uint8Array | Int32Array | Float64Array;

export class ByteReader {
  private position = 0;

  constructor(private readonly bytes: Uint8Array) {}

  /** Multiplies instead of shifting, because weights pass 32 bits. */
  varint(): number {
    let value = 0;
    for (let scale = 1; this.position < this.bytes.length; scale *= 128) {
      const byte = this.bytes[this.position++];
      value += (byte & 127) * scale;
      if (byte < 128) return value;
    }
    throw new Error("the profile's data ends early");
  }

  /** Fills `column` with the next varints. */
  column<T extends Column>(column: T): T {
    for (let i = 0; i < column.length; i++) column[i] = this.varint();
    return column;
  }

  text(): string {
    const length = this.varint();
    const start = this.position;
    this.position += length;
    if (this.position > this.bytes.length) throw new Error("the profile's data ends early");
    return new TextDecoder("utf-8", { ignoreBOM: true }).decode(this.bytes.subarray(start, this.position));
  }
}

export function fromBase64(text: string): Uint8Array<ArrayBuffer> {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return bytes;
}

export async function gunzip(bytes: Uint8Array<ArrayBuffer>): Promise<Uint8Array> {
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}
