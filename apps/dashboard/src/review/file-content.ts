import type { FileView } from '@convoke/contracts';
import { api } from '../api/gateway';
import { imageOf, isRaster } from './images';

const MAX_TEXT_BYTES = 2 ** 20;
/** How much of a longer text is shown. */
const START_BYTES = 64 * 2 ** 10;
const MAX_IMAGE_BYTES = 10 * 2 ** 20;

export type ShownFile = Pick<FileView, 'path' | 'size' | 'sha256' | 'link'>;
/** `image` is a data URL. An SVG has both that and its text. */
export type Content = { text?: string; isCut?: boolean; image?: string; unshown?: string };

/** Spreadsheets on Windows save UTF-16 with a byte order mark, or else the Western code page. */
function decode(bytes: Uint8Array, isCut: boolean): string {
  const utf16 = { '255,254': 'utf-16le', '254,255': 'utf-16be' }[bytes.subarray(0, 2).join()];
  try {
    return new TextDecoder(utf16, { fatal: true }).decode(bytes, { stream: isCut });
  } catch {
    return new TextDecoder('windows-1252').decode(bytes);
  }
}

export async function contentOf(run: string, file: ShownFile, version?: number): Promise<Content> {
  const { path, size, link } = file;
  if (link !== null) return { unshown: `This is a link to ${link}.` };
  if (size === 0) return { unshown: 'This file is empty.' };
  const raster = isRaster(path);
  if (raster && size > MAX_IMAGE_BYTES) return { unshown: 'This image is too large to show. Download it.' };
  const isCut = !raster && size > MAX_TEXT_BYTES;
  const response = await api.fetch(
    'GET /v1/runs/:run/files/*path',
    { run, path, version },
    isCut ? { headers: { Range: `bytes=0-${START_BYTES - 1}` } } : {},
  );
  const bytes = await response.arrayBuffer();
  const image = isCut ? undefined : await imageOf(path, bytes);
  if (raster) return image ? { image } : { unshown: 'This image is damaged, and cannot be shown.' };
  const text = decode(new Uint8Array(bytes), isCut);
  if (text.includes('\0') || text.startsWith('%PDF-'))
    return { unshown: 'This file is not text. Download it.' };
  return { text, isCut, image };
}
