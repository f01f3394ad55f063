import type { Team } from '@convoke/contracts';
import { KEPT_SECRET } from '@convoke/contracts';
import type { ReplyOf, RequestOptions } from '@convoke/sdk';
import { useState } from 'react';
import { parse, stringify } from 'yaml';
import { api } from '../api/gateway';
import { Editing } from '../ui/editing';
import { Form, TextArea, type Values } from '../ui/form';

/** The whole team, as its file would say it. */
export function Definition({ team }: { team: ReplyOf<'GET /v1/teams/:team'> }) {
  const [warnings, setWarnings] = useState<string[]>([]);
  const yamlOf = ({ definition }: typeof team) => stringify(definition);
  async function save(values: Values, options: RequestOptions): Promise<void> {
    const body = parse(values.raw('yaml')) as Team;
    setWarnings((await api.call('PUT /v1/teams/:team', { team: team.name, body }, options)).warnings);
  }
  return (
    <div className="card">
      {warnings.map((warning) => (
        <p key={warning} className="notice warn">
          {warning}
        </p>
      ))}
      <Editing of={team} reread={() => api.call('GET /v1/teams/:team', { team: team.name })} textOf={yamlOf}>
        {(shown, ifUnchanged) => (
          <Form
            submit="Apply"
            done="Applied. New runs use it."
            save={(values) => ifUnchanged((options) => save(values, options))}
          >
            <TextArea
              label="Team file"
              name="yaml"
              className="code"
              rows={22}
              spellCheck={false}
              defaultValue={yamlOf(shown)}
              hint={`${KEPT_SECRET} stands for a stored credential. Leave it to keep that credential.`}
            />
          </Form>
        )}
      </Editing>
    </div>
  );
}
