// As much of DNS's wire format (RFC 1035) as it takes to give a name one IPv4 address.

const HEADER_BYTES = 12;
const TYPE_A = 1;
/** An answer, with recursion wanted and available. */
const ANSWER_FLAGS = 0x8180;
const CODES = { failed: 2, unknown: 3 };
/** A pointer to the question's name, type A, class IN, no time to live, and four bytes to follow. */
const RECORD = Buffer.from('c00c00010001000000000004', 'hex');

export interface Question {
  name: string;
  wantsAddress: boolean;
  /** The query up to the end of its question, which the answer repeats. */
  bytes: Buffer;
}

/** Undefined for anything but a plain query with one question. */
export function readQuestion(query: Buffer): Question | undefined {
  if (query.length < HEADER_BYTES || query.readUInt8(2) & 0xf8 || query.readUInt16BE(4) !== 1)
    return undefined;
  const labels: string[] = [];
  let at = HEADER_BYTES;
  for (let length; (length = query[at++]); at += length) {
    if (length > 63 || at > HEADER_BYTES + 255) return undefined;
    labels.push(query.toString('latin1', at, at + length));
  }
  if (at + 4 > query.length) return undefined;
  const wantsAddress = query.readUInt16BE(at) === TYPE_A;
  return { name: labels.join('.'), wantsAddress, bytes: query.subarray(0, at + 4) };
}

export function answerTo(
  { bytes, wantsAddress }: Question,
  found: { address: string } | keyof typeof CODES,
): Buffer {
  const isFound = typeof found === 'object';
  const record = isFound && wantsAddress ? [RECORD, Buffer.from(found.address.split('.').map(Number))] : [];
  const answer = Buffer.concat([bytes, ...record]).fill(0, 6, HEADER_BYTES);
  answer.writeUInt16BE(ANSWER_FLAGS | (isFound ? 0 : CODES[found]), 2);
  answer.writeUInt16BE(record.length / 2, 6);
  return answer;
}
