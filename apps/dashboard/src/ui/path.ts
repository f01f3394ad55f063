/** Builds the address of one of the dashboard's pages, and encodes what is put into it. */
export const path = (parts: TemplateStringsArray, ...values: (string | number)[]): string =>
  String.raw({ raw: parts }, ...values.map(encodeURIComponent));

/** The router decodes all of a path but the characters that have a meaning in one. */
export const decoded = (part: string) => part.replace(/%(2[346BCF]|3[ABDF]|40)/gi, decodeURIComponent);
