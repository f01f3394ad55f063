const title = { page: '', count: '' };

/** The tab's title: how much waits in the inbox, and the page's name. */
export function setTitle(parts: Partial<typeof title>): void {
  const { page, count } = Object.assign(title, parts);
  document.title = `${count && `(${count}) `}${page && `${page} · `}Convoke`;
}
