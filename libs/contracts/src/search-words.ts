/** Accents, the vowel points of Hebrew and Arabic, and what is invisible. Other scripts' marks make other words. */
const IGNORED =
  // eslint-disable-next-line no-misleading-character-class -- each mark is meant by itself
  /[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u065f\u0670\p{Default_Ignorable_Code_Point}]/gu;

/** What Unicode does not take apart, and people type without. */
const PLAIN: Record<string, string> = {
  æ: 'ae',
  œ: 'oe',
  ø: 'o',
  đ: 'd',
  ð: 'd',
  ħ: 'h',
  ł: 'l',
  ς: 'σ',
  '‘': "'",
  '’': "'",
  '“': '"',
  '”': '"',
  '‐': '-',
  '–': '-',
};
const SPECIAL = new RegExp(`[${Object.keys(PLAIN).join('')}]`, 'g');

/** The form in which texts are compared. It has no capital from A to Z. */
export function fold(text: string): string {
  if (!/[\u0080-\uffff]/.test(text)) return text.toLowerCase();
  // By way of capitals, ß becomes ss and ı becomes i.
  const cased = text.normalize('NFKD').toLowerCase().toUpperCase().toLowerCase();
  return cased
    .replace(IGNORED, '')
    .replace(SPECIAL, (letter) => PLAIN[letter] ?? letter)
    .normalize('NFC');
}

/** A text's distinct words, with their punctuation. A query's word is found wherever it is a part of one. */
export const wordsOf = (text: string): string[] =>
  [...new Set(fold(text).split(/[\s\p{Cc}]+/u))].filter(Boolean);

/** A short word is not looked for in ids, where it would turn up by chance. */
export const namesRun = (word: string, id: string): boolean =>
  id.includes(word) && /^(run-.{4}|.{8})/.test(word);

/** A word that is pasted from a sentence brings these along, where the stored one may have Markdown or nothing. */
const PUNCTUATION = /^["'«»„「『¿¡]+|["'«»」』.,;:!?。、،؟।]+$/g;

/** What a query asks for. A word that is all punctuation is meant as it stands. */
export const wordsOfQuery = (query: string): string[] => [
  ...new Set(wordsOf(query).map((word) => word.replace(PUNCTUATION, '') || word)),
];
