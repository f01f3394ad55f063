import type { FileView } from '@convoke/contracts';
import { api } from '../api/gateway';

const MAX_TEXT_BYTES = 2 ** 20;
/** How much of a longer text is shown. */
const START_BYTES = 64 * 2 ** 10;
const MAX_IMAGE_BYTES = 10 * 2 ** 20;
/** Raster formats only: an SVG can hold script, so it is shown as text. */
const IMAGE_TYPES = new Map([
  ['png', 'image/png'],
  ['jpg', 'image/jpeg'],
  ['jpeg', 'image/jpeg'],
  ['gif', 'image/gif'],
  ['webp', 'image/webp'],
]);

export type Content = { text: string } | { start: string } | { image: string } | { unshown: string };

const dataUrlOf = (blob: Blob) =>
  new Promise<string>((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result as string);
    reader.onerror = () => reject(new Error('The image could not be read.'));
    reader.readAsDataURL(blob);
  });

export async function contentOf(run: string, file: FileView, version?: number): Promise<Content> {
  if (file.link !== null) return { unshown: `This is a link to ${file.link}.` };
  const type = IMAGE_TYPES.get(file.path.split('.').at(-1)?.toLowerCase() ?? '');
  if (type && file.size > MAX_IMAGE_BYTES)
    return { unshown: 'This image is too large to show. Download it.' };
  const isCut = !type && file.size > MAX_TEXT_BYTES;
  const response = await api.fetch(
    'GET /v1/runs/:run/files/*path',
    { run, path: file.path, version },
    isCut ? { headers: { Range: `bytes=0-${START_BYTES - 1}` } } : {},
  );
  const bytes = await response.arrayBuffer();
  if (type) return { image: await dataUrlOf(new Blob([bytes], { type })) };
  const text = new TextDecoder().decode(bytes, { stream: isCut });
  if (text.includes('\0')) return { unshown: 'This file is not text. Download it.' };
  return isCut ? { start: text } : { text };
}
