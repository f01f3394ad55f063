import { hasEnded, MAX_SUMMARY_CHARS, type RunView } from '@convoke/contracts';
import { Trash2 } from 'lucide-react';
import { useLocation } from 'wouter';
import { api } from '../api/gateway';
import { Opener } from '../ui/dialog';
import { useKept } from '../ui/draft';
import { Form, TextArea, type Values } from '../ui/form';
import { visible } from '../ui/invisible';
import { isRepeat } from '../ui/once';
import { path } from '../ui/path';
import { keyOf, placeOf, type Comments } from './use-comments';

/** `comments` are kept until the gateway has taken them, and a review that is sent twice is one. */
export function SendReview({ run, comments }: { run: RunView; comments: Comments }) {
  const [, navigate] = useLocation();
  // It changes only with a success, after which the same words are a new review.
  const [lastSent, setLastSent] = useKept('last sent', 0);
  const { written } = comments;
  async function send(values: Values) {
    const followUp = await api.call(
      'POST /v1/runs/:run/review',
      { run: run.id, body: { summary: values.text('summary'), comments: written } },
      { headers: { 'Idempotency-Key': String(lastSent) } },
    );
    setLastSent(Date.now());
    comments.all.forEach(comments.remove);
    if (followUp.id !== run.id) navigate(path`/runs/${followUp.id}`);
  }
  return (
    <Opener title="Send review" className="primary" wide>
      {(close) => (
        <Form submit="Send" done="The review is sent." close={close} save={send}>
          <TextArea
            label="Summary"
            name="summary"
            maxLength={MAX_SUMMARY_CHARS}
            hint={`${written.length > 0 ? 'Optional. ' : ''}The review goes to ${run.agent} as one message, ${hasEnded(run.status) ? 'which starts the next run of this conversation' : 'while the run goes on'}.`}
          />
          {written.length === 0 ? (
            <p className="muted">To comment on a line, press its number in the diff.</p>
          ) : (
            <ul className="pending-comments" aria-label="Comments">
              {written.map((comment) => (
                <li key={keyOf(comment)}>
                  <div className="stack grow">
                    <small>
                      {visible(comment.path)}, {placeOf(comment)}
                    </small>
                    {comment.quote.trim() && <code className="clip">{visible(comment.quote.trim())}</code>}
                    <p>{comment.text}</p>
                  </div>
                  <button
                    type="button"
                    className="icon"
                    aria-label="Delete comment"
                    onClick={(event) => isRepeat(event) || comments.remove(comment)}
                  >
                    <Trash2 />
                  </button>
                </li>
              ))}
            </ul>
          )}
        </Form>
      )}
    </Opener>
  );
}
