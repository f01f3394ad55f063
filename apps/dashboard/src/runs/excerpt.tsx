import { fold, wordsOfQuery, type RunView } from '@convoke/contracts';
import { firstLine } from '../ui/format';
import { passageOf } from './passage';

/** Why a run was found, where its first line does not show that. */
export function Excerpt({ run: { task, answer }, query }: { run: RunView; query: string }) {
  const heading = fold(firstLine(task));
  const wanted = wordsOfQuery(query).filter((word) => !heading.includes(word));
  if (wanted.length === 0) return null;
  const inAnswer = passageOf(answer ?? '', wanted);
  const pieces = inAnswer.length > 0 ? inAnswer : passageOf(task, wanted);
  if (pieces.length === 0) return null;
  return (
    <small className="excerpt clamp">
      {pieces.map((piece, index) => (index % 2 ? <mark key={index}>{piece}</mark> : piece))}
    </small>
  );
}
