import { MAX_COMMENT_CHARS } from '@convoke/contracts';
import { Pencil, Trash2 } from 'lucide-react';
import { visible } from '../ui/invisible';
import { isRepeat } from '../ui/once';
import { placeOf, type Comment, type Comments } from './use-comments';

const lineButton = ({ side, line }: Comment) =>
  document.querySelector<HTMLElement>(`[data-line="${side} ${line}"]`);

interface Props {
  comment: Comment;
  comments: Comments;
  /** Its line is not in view, so it quotes it. */
  isApart?: boolean;
}

/** A comment under its line, being written or waiting to be sent. */
export function LineComment({ comment, comments, isApart }: Props) {
  const place = placeOf(comment);
  const leave = (how: 'save' | 'cancel' | 'remove') => {
    comments[how](comment);
    lineButton(comment)?.focus();
  };
  return (
    <div className="line-comment" role="group" aria-label={`Your comment at ${place}`}>
      {isApart && (
        <small>
          On {place}, which has changed or is not shown: <code>{visible(comment.quote)}</code>
        </small>
      )}
      {comment.typed === undefined ? (
        <div className="row">
          <p className="grow">
            {comment.text}
            <br />
            <small>Not sent yet</small>
          </p>
          <button
            className="icon"
            aria-label="Edit comment"
            onClick={(event) => isRepeat(event) || comments.open(comment)}
          >
            <Pencil />
          </button>
          <button
            className="icon"
            aria-label="Delete comment"
            onClick={(event) => isRepeat(event) || leave('remove')}
          >
            <Trash2 />
          </button>
        </div>
      ) : (
        <>
          <textarea
            aria-label="Comment"
            placeholder={`What should change at ${place}?`}
            rows={3}
            maxLength={MAX_COMMENT_CHARS}
            // One that comes back with its file must not take the keyboard from the tree or the filter.
            autoFocus={document.activeElement?.matches('body, main, .line-number, .line-comment *')}
            value={comment.typed}
            onChange={({ target }) => comments.type(comment, target.value)}
            onKeyDown={(event) => {
              if (event.nativeEvent.isComposing) return;
              const isDone =
                event.key === 'Escape' || (event.key === 'Enter' && (event.ctrlKey || event.metaKey));
              if (!isDone) return;
              event.preventDefault();
              leave('save');
            }}
          />
          <div className="row">
            <button className="primary" onClick={() => leave('save')}>
              {comment.text ? 'Save comment' : 'Add comment'}
            </button>
            <button onClick={() => leave('cancel')}>Cancel</button>
            <small>Comments are sent together, with Send review.</small>
          </div>
        </>
      )}
    </div>
  );
}
