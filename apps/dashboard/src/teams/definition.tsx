import type { Team } from '@convoke/contracts';
import { KEPT_SECRET } from '@convoke/contracts';
import { useState } from 'react';
import { parse, stringify } from 'yaml';
import { api } from '../api/gateway';
import { Form, TextArea, type Values } from '../ui/form';

/** The whole team, as its file would say it. */
export function Definition({ name, definition }: { name: string; definition: object }) {
  const [warnings, setWarnings] = useState<string[]>([]);
  const yaml = stringify(definition);
  async function save(values: Values): Promise<void> {
    const applied = await api.call('PUT /v1/teams/:team', {
      team: name,
      body: parse(values.raw('yaml')) as Team,
    });
    setWarnings(applied.warnings);
  }
  return (
    <div className="card">
      {warnings.map((warning) => (
        <p key={warning} className="notice warn">
          {warning}
        </p>
      ))}
      <Form key={yaml} submit="Apply" done="Applied. New runs use it." save={save}>
        <TextArea
          label="Team file"
          name="yaml"
          className="code"
          rows={22}
          spellCheck={false}
          defaultValue={yaml}
          hint={`${KEPT_SECRET} stands for a stored credential. Leave it to keep that credential.`}
        />
      </Form>
    </div>
  );
}
