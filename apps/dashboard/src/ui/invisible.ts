/** Joiners and selectors within an emoji are part of what is drawn. */
const IN_EMOJI = String.raw`(?<=\p{Emoji})\ufe0f|(?<=[\p{Extended_Pictographic}\p{Emoji_Modifier}]\ufe0f?)\u200d(?=\p{Extended_Pictographic})`;
const INVISIBLE = new RegExp(
  String.raw`(?![\n\t]|${IN_EMOJI})[\p{Cc}\p{Default_Ignorable_Code_Point}\p{Zl}\p{Zp}]`,
  'gu',
);

/** Where `visible` has spelled a character out. */
export interface Spelling {
  start: number;
  length: number;
}

/** Spells out what takes no room or reorders a line, so that code and names are read as a computer reads them. */
export function visible(text: string, onSpelled?: (spelling: Spelling) => void): string {
  let growth = 0;
  return text.replace(INVISIBLE, (character, at: number) => {
    const spelled = `\\u{${character.codePointAt(0)?.toString(16)}}`;
    onSpelled?.({ start: at + growth, length: spelled.length });
    growth += spelled.length - character.length;
    return spelled;
  });
}
