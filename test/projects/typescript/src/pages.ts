/** How many pages it takes to list every item. */
export function pageCount(items: number, perPage: number): number {
  return Math.floor(items / perPage);
}
