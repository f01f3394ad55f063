const RASTER_TYPES = new Map([
  ['png', 'image/png'],
  ['jpg', 'image/jpeg'],
  ['jpeg', 'image/jpeg'],
  ['gif', 'image/gif'],
  ['webp', 'image/webp'],
  ['avif', 'image/avif'],
  ['bmp', 'image/bmp'],
]);
/** The longer side of a drawn SVG. */
const DRAWING_PX = 1600;

export const extensionOf = (path: string): string => /\.([^./]+)$/.exec(path)?.[1]?.toLowerCase() ?? '';
export const isRaster = (path: string): boolean => RASTER_TYPES.has(extensionOf(path));

/** Not an object URL, which would have the dashboard's origin if it were opened in a tab. */
const dataUrlOf = (blob: Blob) =>
  new Promise<string>((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result as string);
    reader.onerror = () => reject(new Error('The image could not be read.'));
    reader.readAsDataURL(blob);
  });

/** As an image, an SVG runs and loads nothing. Only its pixels reach the page, so no tab can be opened on the rest. */
function pixelsOf(drawing: HTMLImageElement): string {
  const scale = DRAWING_PX / Math.max(drawing.width, drawing.height);
  const [width, height] = [Math.ceil(drawing.width * scale), Math.ceil(drawing.height * scale)];
  const canvas = Object.assign(document.createElement('canvas'), { width, height });
  canvas.getContext('2d')?.drawImage(drawing, 0, 0, width, height);
  return canvas.toDataURL('image/png');
}

/** A data URL of a raster format. Undefined for a file that is no image, or a damaged one. */
export async function imageOf(path: string, bytes: ArrayBuffer): Promise<string | undefined> {
  const isSvg = extensionOf(path) === 'svg';
  const type = isSvg ? 'image/svg+xml' : RASTER_TYPES.get(extensionOf(path));
  if (!type) return undefined;
  const image = Object.assign(new Image(), { src: await dataUrlOf(new Blob([bytes], { type })) });
  try {
    await image.decode();
    return isSvg ? pixelsOf(image) : image.src;
  } catch {
    return undefined;
  }
}
