export type Utf16 = 'utf-16le' | 'utf-16be';

const BY_MARK: Partial<Record<string, Utf16>> = { fffe: 'utf-16le', feff: 'utf-16be' };

/** Which UTF-16 a file's byte order mark names, if any. */
export const utf16Of = (bytes: Buffer): Utf16 | undefined => BY_MARK[bytes.toString('hex', 0, 2)];

/** The byte order mark stays in the text. */
export const decodeUtf16 = (bytes: Buffer, encoding: Utf16): string =>
  (encoding === 'utf-16be' ? Buffer.from(bytes).swap16() : bytes).toString('utf16le');

export function encodeUtf16(text: string, encoding: Utf16): Buffer {
  const bytes = Buffer.from(text, 'utf16le');
  return encoding === 'utf-16be' ? bytes.swap16() : bytes;
}
