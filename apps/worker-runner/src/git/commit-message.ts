const MAX_SUBJECT_CHARS = 72;

/** A subject from the start of a request, with the whole request as the body unless that says no more. */
export function commitMessageOf(request: string): string {
  const whole = request.replace(/\r\n?/g, '\n').trim();
  const line = (whole.split('\n', 1)[0] as string)
    .slice(0, 8 * MAX_SUBJECT_CHARS)
    .replace(/^#+\s/, '')
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .trim();
  // A stop after a lone letter, as in "e.g.", ends no sentence.
  const sentence = /^.*?[^\s.]{2}[.!?](?= \p{Lu})/u.exec(line)?.[0] ?? line;
  const characters = [...sentence];
  const isCut = characters.length > MAX_SUBJECT_CHARS;
  const fitting = isCut
    ? characters
        .slice(0, MAX_SUBJECT_CHARS)
        .join('')
        .replace(/ [^ ]*$|.$/u, '')
    : sentence;
  const words = fitting.replace(/[ .,;:]+$/, '') || 'Do as requested';
  const subject = isCut ? `${words}…` : words;
  return [subject, `${subject}.`].includes(whole) ? subject : `${subject}\n\n${whole}`;
}
