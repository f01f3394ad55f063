import { asksForSetupNetwork, shownArguments, spelledOut, wishOf, type Approval } from '@convoke/contracts';
import { Link } from 'wouter';
import { api } from '../api/gateway';
import { useAll } from '../api/queries';
import { useCan, useMe } from '../api/resources';
import { Action } from '../ui/actions';
import { Opener } from '../ui/dialog';
import { DraftScope } from '../ui/draft';
import { Check, Form, TextArea } from '../ui/form';
import { when, words } from '../ui/format';
import { path } from '../ui/path';
import { Status } from '../ui/status';
import { Steady } from '../ui/steady';
import { Arguments } from '../ui/text';

const Subject = ({ approval }: { approval: Approval }) =>
  approval.kind === 'question' ? (
    <p className="question">{spelledOut(String(approval.arguments.question))}</p>
  ) : (
    <Arguments of={shownArguments(approval)} />
  );

function Verdicts({ approval }: { approval: Approval }) {
  const { id, kind, tool, terms, decisions, is_check } = approval;
  const name = useMe()?.name ?? '';
  if (
    terms.approvers.length > 0 &&
    !terms.approvers.some((each) => each.toLowerCase() === name.toLowerCase())
  )
    return <p className="muted">Only {terms.approvers.join(', ')} may decide.</p>;
  return (
    <Steady className="row">
      {kind === 'question' ? (
        <Opener title="Answer" className="primary">
          {(close) => (
            <Form
              submit="Send answer"
              close={close}
              save={(values) =>
                api.call('POST /v1/approvals/:approval/answer', {
                  approval: id,
                  body: { text: values.text('text') },
                })
              }
            >
              <Subject approval={approval} />
              <TextArea label="Your answer" name="text" required />
            </Form>
          )}
        </Opener>
      ) : (
        <>
          {!decisions.some(({ by }) => by === name) && (
            <Action
              className="primary"
              act={() => api.call('POST /v1/approvals/:approval/approve', { approval: id })}
              done="Approved."
            >
              Approve
            </Action>
          )}
          {!asksForSetupNetwork({ kind, tool }) && !is_check && (
            <Opener title="Request changes">
              {(close) => (
                <Form
                  submit="Send"
                  close={close}
                  save={(values) =>
                    api.call('POST /v1/approvals/:approval/request-changes', {
                      approval: id,
                      body: { note: values.text('note') },
                    })
                  }
                >
                  <TextArea label="What should change?" name="note" required />
                </Form>
              )}
            </Opener>
          )}
        </>
      )}
      <Opener title="Reject" className="danger">
        {(close) => (
          <Form
            danger
            submit="Reject"
            close={close}
            save={(values) =>
              api.call('POST /v1/approvals/:approval/reject', {
                approval: id,
                body: { note: values.optional('note'), stop: values.checked('stop') },
              })
            }
          >
            <p>
              {approval.agent} {kind === 'question' ? 'gets no answer' : wishOf(approval)}.
              {is_check && ' Without its check, the task fails.'}
            </p>
            <TextArea
              label="Reason"
              name="note"
              hint={`Optional. ${is_check ? 'Whoever gave the task' : 'The agent'} reads it.`}
            />
            <Check label="Stop the whole run too" name="stop" />
          </Form>
        )}
      </Opener>
    </Steady>
  );
}

interface Props {
  approval: Approval;
  /** The words of the link to its run, unless that is on the screen. Null if the run is not open to this reader. */
  request?: string | null;
}

export function ApprovalCard({ approval, request }: Props) {
  const { agent, run_id, status, terms, decisions, created_at, expires_at } = approval;
  const pending = status === 'pending';
  const operator = useCan('operator');
  return (
    <article className={pending ? 'card approval' : 'card'}>
      <div className="card-head">
        <h2>
          {agent} {wishOf(approval)}
        </h2>
        <Status of={pending ? 'waiting_approval' : status} label={pending ? 'Waiting' : undefined} />
      </div>
      <Subject approval={approval} />
      <small>
        {request === null ? 'A private run' : request && <Link href={path`/runs/${run_id}`}>{request}</Link>}
        {request === undefined ? 'Asked' : ' · asked'} {when(created_at)}
        {pending && expires_at && ` · expires ${when(expires_at)}`}
        {pending && terms.quorum > 1 && ` · ${decisions.length} of ${terms.quorum} approvals`}
      </small>
      {decisions.map(({ by, verdict, note, at }) => (
        <p key={by + at}>
          <strong>{by}</strong>: {words(verdict)}
          {note && ` — ${note}`}
        </p>
      ))}
      {pending && operator && (
        <DraftScope name={approval.id}>
          <Verdicts approval={approval} />
        </DraftScope>
      )}
    </article>
  );
}

export const ApprovalsOfRun = ({ run }: { run: string }) =>
  useAll('GET /v1/approvals', 'approvals', { run, status: 'pending' }).data?.map((approval) => (
    <ApprovalCard key={approval.id} approval={approval} />
  ));
