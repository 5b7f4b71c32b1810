export const TAG = {
  boolean: 0x01,
  octetString: 0x04,
  objectIdentifier: 0x06,
  utf8String: 0x0c,
  printableString: 0x13,
  teletexString: 0x14,
  ia5String: 0x16,
  sequence: 0x30,
  set: 0x31,
  context0: 0xa0,
} as const;

const LONG_FORM = 0x80;
const TAG_NUMBER = 0x1f;
const ASCII_STRINGS: readonly number[] = [TAG.printableString, TAG.teletexString, TAG.ia5String];

/** One element of DER, read a level at a time. The X.509 library's views leave out what they do not know. */
export class Der {
  private constructor(
    readonly tag: number,
    readonly content: Buffer,
    /** The whole element, with its tag and length. */
    readonly bytes: Buffer,
  ) {}

  static parse(bytes: Buffer): Der {
    const element = Der.first(bytes);
    if (element.bytes.length < bytes.length) throw malformed('data follows the end');
    return element;
  }

  children(tag: number): Der[] {
    const children: Der[] = [];
    for (let rest = this.contentOf(tag); rest.length > 0;) {
      const child = Der.first(rest);
      children.push(child);
      rest = rest.subarray(child.bytes.length);
    }
    return children;
  }

  /** The members of a sequence that must have exactly so many. */
  fields(count: 2): [Der, Der];
  fields(count: 3): [Der, Der, Der];
  fields(count: 4): [Der, Der, Der, Der];
  fields(count: number): Der[] {
    const fields = this.children(TAG.sequence);
    if (fields.length !== count) throw malformed(`a sequence has ${fields.length} members instead of ${count}`);
    return fields;
  }

  contentOf(tag: number): Buffer {
    if (this.tag !== tag) throw malformed(`found tag ${this.tag} instead of ${tag}`);
    return this.content;
  }

  /** In dotted form. */
  objectIdentifier(): string {
    const arcs: number[] = [];
    let arc = 0;
    for (const byte of this.contentOf(TAG.objectIdentifier)) {
      if (arc === 0 && byte === LONG_FORM) throw malformed('an object identifier is padded');
      arc = arc * 128 + (byte % LONG_FORM);
      if (byte >= LONG_FORM) continue;
      arcs.push(arc);
      arc = 0;
    }
    const [head, ...tail] = arcs;
    if (head === undefined || arc !== 0) throw malformed('an object identifier is cut short');
    const root = Math.min(Math.floor(head / 40), 2);
    return [root, head - root * 40, ...tail].join('.');
  }

  /** A string that parsers might decode differently is returned as `#` and hex, so it matches no expected name. */
  text(): string {
    const text = this.content.toString();
    const isPlain =
      this.tag === TAG.utf8String
        ? Buffer.from(text).equals(this.content)
        : ASCII_STRINGS.includes(this.tag) && this.content.every((byte) => byte < 0x80);
    return isPlain ? text : `#${this.bytes.toString('hex')}`;
  }

  private static first(bytes: Buffer): Der {
    const [tag, lengthByte] = bytes;
    if (tag === undefined || lengthByte === undefined) throw malformed('it is cut short');
    const lengthSize = lengthByte < LONG_FORM ? 0 : lengthByte - LONG_FORM;
    if ((tag & TAG_NUMBER) === TAG_NUMBER || lengthByte === LONG_FORM || lengthSize > 3) {
      throw malformed('an element has an unsupported tag or length');
    }
    const start = 2 + lengthSize;
    if (start > bytes.length) throw malformed('it is cut short');
    const end = start + (lengthSize === 0 ? lengthByte : bytes.readUIntBE(2, lengthSize));
    if (end > bytes.length) throw malformed('it is cut short');
    return new Der(tag, bytes.subarray(start, end), bytes.subarray(0, end));
  }
}

export function malformed(problem: string): Error {
  return new Error(`malformed DER: ${problem}`);
}
