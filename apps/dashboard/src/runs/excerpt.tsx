import { fold, wordsOf, type RunView } from '@convoke/contracts';
import { firstLine } from '../ui/format';

const WORDS_BEFORE = 5;
const WORDS_AFTER = 16;

/** Why a run was found, where its first line does not show that. */
export function Excerpt({ run: { task, answer }, query }: { run: RunView; query: string }) {
  const heading = fold(firstLine(task));
  const wanted = wordsOf(query).filter((word) => !heading.includes(word));
  if (wanted.length === 0) return null;
  const matches = (text: string) => wanted.some((word) => fold(text).includes(word));
  const words = [answer ?? '', task].find(matches)?.split(/\s+/);
  if (!words) return null;
  const at = words.findIndex(matches);
  const from = Math.max(0, at - WORDS_BEFORE);
  return (
    <small className="excerpt">
      {from > 0 && '… '}
      {words.slice(from, at + WORDS_AFTER).map((word, index) => (
        <span key={index}>{matches(word) ? <mark>{word}</mark> : word} </span>
      ))}
      {at + WORDS_AFTER < words.length && '…'}
    </small>
  );
}
