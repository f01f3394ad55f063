import type { ReviewComment } from '@convoke/contracts';
import { useKept } from '../ui/draft';

/** `typed` is there while it is being written or edited. */
export interface Comment extends ReviewComment {
  typed?: string;
}
type Place = Omit<ReviewComment, 'text'>;

/** With the line's text, so that a comment never slides onto a line that a live run has put in its place. */
export const isAt = (a: Place, b: Place): boolean =>
  a.line === b.line && a.side === b.side && a.path === b.path && a.quote === b.quote;

export const keyOf = ({ path, side, line, quote }: Place): string =>
  JSON.stringify([path, side, line, quote]);
export const placeOf = ({ side, line }: Place): string =>
  `${side === 'old' ? 'removed line' : 'line'} ${line}`;

/** The comments of a review that is not yet sent. Every keystroke is kept. */
export function useComments() {
  const [all, setAll] = useKept<Comment[]>('comments', []);
  const remove = (place: Place) => setAll((last) => last.filter((each) => !isAt(each, place)));
  const change = (place: Place, changes: (comment: Comment) => Partial<Comment>) =>
    setAll((last) =>
      (last.some((each) => isAt(each, place)) ? last : [...last, { ...place, text: '' }])
        .map((each) => (isAt(each, place) ? { ...each, ...changes(each) } : each))
        .filter(({ text, typed }) => text !== '' || typed !== undefined),
    );
  return {
    all,
    /** What a review would send: also what was typed and not yet added. */
    written: all
      .map(({ typed, text, ...place }): ReviewComment => ({ ...place, text: typed?.trim() || text }))
      .filter(({ text }) => text !== ''),
    remove,
    open: (place: Place) => change(place, ({ text, typed = text }) => ({ typed })),
    type: (place: Place, typed: string) => change(place, () => ({ typed })),
    save: (place: Place) =>
      change(place, ({ text, typed = text }) => ({ text: typed.trim(), typed: undefined })),
    cancel: (place: Place) => change(place, () => ({ typed: undefined })),
  };
}
export type Comments = ReturnType<typeof useComments>;
