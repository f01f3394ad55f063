import type { ActorView, RunView } from '@convoke/contracts';
import { MessageSquare } from 'lucide-react';
import { useState } from 'react';
import * as z from 'zod';
import { useAll } from '../api/queries';
import { Loaded } from '../ui/loaded';
import { Empty } from '../ui/page';
import { Picker } from '../ui/picker';
import { Arguments, Exact, Markdown } from '../ui/text';

const MESSAGES_AT_ONCE = 200;

/** A model can write arguments that are not a JSON object, and those are shown as written. */
function argumentsIn(json: string): Record<string, unknown> {
  try {
    return z.record(z.string(), z.unknown()).parse(JSON.parse(json));
  } catch {
    return { arguments: json };
  }
}

const Call = ({ name, json }: { name: string; json: string }) => (
  <div className="call">
    <strong className="code">{name}</strong>
    <Arguments of={argumentsIn(json)} />
  </div>
);

function Transcript({ run, actor }: { run: string; actor: ActorView }) {
  const [shown, setShown] = useState(MESSAGES_AT_ONCE);
  return (
    <Loaded
      query={useAll('GET /v1/runs/:run/actors/:actor/messages', 'messages', {
        run,
        actor: actor.id,
        limit: 200,
      })}
    >
      {(messages) => (
        <>
          {messages.slice(0, shown).map((message, index) => (
            <div key={index} className={`said ${message.role}`}>
              <p className="eyebrow">
                {{ user: `To ${actor.agent}`, assistant: actor.agent, tool: 'Result' }[message.role]}
              </p>
              {message.role === 'assistant' ? (
                <>
                  {message.text && <Markdown text={message.text} />}
                  {message.calls.map((call) => (
                    <Call key={call.id} name={call.name} json={call.arguments} />
                  ))}
                </>
              ) : (
                <Exact text={message.text} />
              )}
            </div>
          ))}
          {messages.length > shown && (
            <button className="more" onClick={() => setShown(shown + MESSAGES_AT_ONCE)}>
              Show later messages
            </button>
          )}
        </>
      )}
    </Loaded>
  );
}

export function Transcripts({ run }: { run: RunView }) {
  const titles = new Map(run.tasks.map(({ id, title }) => [id, title]));
  return (
    <Loaded
      query={useAll('GET /v1/runs/:run/actors', 'actors', { run: run.id })}
      empty={<Empty icon={MessageSquare} title="No agent has begun yet" />}
    >
      {(actors) => (
        <Picker
          label="Transcripts"
          items={actors.toSorted((a, b) => Number(a.task !== null) - Number(b.task !== null))}
          keyOf={({ id }) => id}
          entry={({ agent, task }) => [agent, task ? (titles.get(task) ?? task) : 'The request']}
        >
          {(actor) => <Transcript key={actor.id} run={run.id} actor={actor} />}
        </Picker>
      )}
    </Loaded>
  );
}
