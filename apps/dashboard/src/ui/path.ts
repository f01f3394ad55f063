/** Builds the address of one of the dashboard's pages, and encodes what is put into it. */
export const path = (parts: TemplateStringsArray, ...values: (string | number)[]): string =>
  String.raw({ raw: parts }, ...values.map(encodeURIComponent));
