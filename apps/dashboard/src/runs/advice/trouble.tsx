import { KEEPS_TRYING, type RunView } from '@convoke/contracts';
import { useEffect, useState } from 'react';
import { Link } from 'wouter';
import { reload, useAll } from '../../api/queries';
import { useCan } from '../../api/resources';
import { beginSignIn } from '../../mcp/sign-in';
import { Action } from '../../ui/actions';
import { duration, when } from '../../ui/format';
import { Advice, Resume } from './advice';
import { AgentLink } from './agent-link';

type Wait = RunView['waiting_on'][number];

const TICK_MS = 1000;
/** Not every try leaves an event, so a time that has passed is asked for again, this often. */
const OVERDUE_MS = 3000;

function NextTry({ run, at }: { run: string; at: string }) {
  const [now, setNow] = useState(Date.now);
  const leftMs = Date.parse(at) - now;
  useEffect(() => {
    const ticks = setInterval(() => setNow(Date.now()), TICK_MS);
    const looks = setInterval(
      () => Date.now() > Date.parse(at) && void reload(`/v1/runs/${run}`, '/v1/inbox'),
      OVERDUE_MS,
    );
    return () => [ticks, looks].forEach(clearInterval);
  }, [run, at]);
  if (leftMs < TICK_MS) return 'Next try: any moment now.';
  return `Next try in ${leftMs < 60_000 ? `${Math.round(leftMs / 1000)} s` : duration(leftMs)}.`;
}

function SignIn({ server, team = '' }: { server: string; team?: string }) {
  const logins = useAll('GET /v1/mcp-logins', 'mcp_logins', { limit: 200 }).data ?? [];
  const named = logins.filter(({ name }) => name === server);
  const login =
    named.find(({ teams }) => teams.includes(team)) ?? (named.length === 1 ? named[0] : undefined);
  return (
    login && (
      <Action className="primary" act={() => beginSignIn(login.id)}>
        Sign in to {server}
      </Action>
    )
  );
}

function Remedy({ wait: { kind, source, agent, team } }: { wait: Wait }) {
  if (kind === 'storage')
    return (
      <Link className="button" href="/health">
        Open Health
      </Link>
    );
  if (source?.kind === 'remote_agent') return agent && team && <AgentLink name={agent} team={team} />;
  if (source && source.kind !== 'model')
    return (
      <>
        {source.kind === 'mcp_login' && <SignIn server={source.name} team={team} />}
        <Link className="button" href="/mcp-servers">
          Open MCP servers
        </Link>
      </>
    );
  const needsKey = kind === 'key' || kind === 'credit';
  return (
    <Link className={needsKey ? 'button primary' : 'button'} href="/providers">
      {needsKey ? 'Replace the key' : 'Open Providers'}
    </Link>
  );
}

/** With `deed`, only a person can mend it. */
function wordsFor({ kind, source }: Wait): { title: string; deed?: string } {
  const name = source?.name ?? 'a provider';
  if (source?.kind === 'mcp_login') return { title: `Waiting for a sign-in to ${name}`, deed: 'sign in' };
  if (kind === 'key') return { title: `Waiting for a key that ${name} accepts`, deed: 'replace the key' };
  if (kind === 'credit')
    return { title: `Waiting for credit for ${name}`, deed: 'add credit or replace the key' };
  if (kind === 'rate_limit') return { title: `Waiting for the rate limit of ${name}` };
  return { title: kind === 'storage' ? 'Waiting for storage' : `Waiting for ${name} to answer` };
}

/** `waits` are those of all the agents that have one trouble. */
export function Trouble({ run, waits }: { run: RunView; waits: [Wait, ...Wait[]] }) {
  const admin = useCan('admin');
  const [wait] = waits;
  const { title, deed } = wordsFor(wait);
  const [nextTry] = waits.flatMap(({ next_try_at }) => next_try_at ?? []).sort();
  const agents = [...new Set(waits.flatMap(({ agent }) => agent ?? []))];
  return (
    <Advice
      tone="waiting"
      title={title}
      // Its first sentence says what the title does.
      cause={wait.source ? wait.description.replace(/^.*? waits for .*?\. /, '') : wait.description}
      actions={
        <>
          {admin && <Remedy wait={wait} />}
          <Resume run={run} primary={!deed} done="The run tries again now.">
            Try now
          </Resume>
        </>
      }
    >
      <p>
        {deed
          ? `${admin ? 'Once you' : 'Ask an administrator to'} ${deed}${admin ? ', the' : '. Then the'} run goes on by itself.`
          : KEEPS_TRYING}
      </p>
      <small>
        {wait.since &&
          `${agents.join(', ') || 'The run'} ${agents.length > 1 ? 'have' : 'has'} waited since ${when(wait.since)}. `}
        {nextTry && <NextTry run={run.id} at={nextTry} />}
      </small>
    </Advice>
  );
}
