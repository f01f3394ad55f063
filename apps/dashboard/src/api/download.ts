/** Saves a file. Its type is dropped, so that no browser opens it as a page of this origin. */
export async function download(reply: Promise<Response>, name: string): Promise<void> {
  const blob = new Blob([await (await reply).blob()], { type: 'application/octet-stream' });
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement('a'), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
