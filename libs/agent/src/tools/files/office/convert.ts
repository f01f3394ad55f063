import { hasPassword, relationsOf, repack, Unreadable, unpack } from './package';
import { isCompoundFile, isZip } from './signatures';

/** A fault follows the file's name. */
export type Conversion = { text: string } | { fault: string };

/** Where a thread finds this module. It is loaded only by `import()`, so the bundle gives it a file of its own. */
export const { url } = import.meta;

const workbookText = async (bytes: Buffer) => (await import('./workbook')).workbookText(bytes);

async function compoundText(bytes: Buffer): Promise<string> {
  const streams = (await import('./workbook')).streamsOf(bytes);
  const legacy = (program: string, extension: string) =>
    new Unreadable(
      `is in the format of ${program} 97-2003. Ask for it as ${extension} or PDF, or convert it with a command.`,
    );
  if (streams.includes('EncryptedPackage')) throw hasPassword();
  if (streams.includes('WordDocument')) throw legacy('Word', '.docx');
  if (streams.includes('PowerPoint Document')) throw legacy('PowerPoint', '.pptx');
  return workbookText(bytes);
}

async function zipText(bytes: Buffer): Promise<string> {
  const parts = await unpack(bytes);
  const main = relationsOf(parts, '').find(({ type }) => type === 'officeDocument')?.part ?? '';
  if (main.startsWith('word/')) return (await import('./word')).wordText(parts, main);
  if (main.startsWith('ppt/')) return (await import('./slides')).slidesText(parts, main);
  if (main.startsWith('xl/') || parts.get('mimetype')?.includes('spreadsheet'))
    return workbookText(await repack(parts));
  throw new Error('it holds no document, workbook or slides');
}

/** Goes by what the file holds, not by its name. */
export async function convert(bytes: Buffer): Promise<Conversion> {
  try {
    if (!isZip(bytes) && !isCompoundFile(bytes)) throw new Error('it does not begin as an Office file does');
    const text = await (isZip(bytes) ? zipText(bytes) : compoundText(bytes));
    return { text: text.trim() || '(It holds no text.)' };
  } catch (error) {
    if (error instanceof Unreadable) return { fault: error.message };
    const cause = String(error).replace(/^\w*Error: /, '');
    if (/password|encrypt/i.test(cause)) return { fault: hasPassword().message };
    return { fault: `is damaged (${cause.split('\n')[0]?.slice(0, 200)}). Ask for another copy.` };
  }
}
