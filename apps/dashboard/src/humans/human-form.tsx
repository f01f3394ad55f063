import type { HumanView } from '@convoke/contracts';
import { stringify } from 'yaml';
import { api } from '../api/gateway';
import { useOne } from '../api/queries';
import { useKept } from '../ui/draft';
import { Editing } from '../ui/editing';
import { Check, Form, Input, type Values } from '../ui/form';
import { issueLink, showToken } from './issued';
import { RightsFields, rightsIn } from './rights-fields';

function ssoIn(values: Values) {
  const subject = values.optional('sso.subject');
  return subject === undefined ? undefined : { subject, from_claims: values.checked('sso.from_claims') };
}

/** While claims set a role and a reach, the form has neither. */
const fieldsIn = (values: Values) => ({
  ...(values.data.has('role') && rightsIn(values)),
  identities: values.list('identities'),
});

function Fields({ human, subject: given = human?.sso?.subject }: { human?: HumanView; subject?: string }) {
  const hasSso = useOne('GET /sign-in').data?.sso;
  const [subject, setSubject] = useKept('subject', given ?? '');
  const [fromClaims, setFromClaims] = useKept('from claims', human?.sso?.from_claims ?? false);
  const isLinked = hasSso && subject.trim() !== '';
  return (
    <>
      {isLinked && fromClaims ? (
        <p className="notice">Their role and reach come from the identity provider, at each sign-in.</p>
      ) : (
        <RightsFields of={human} />
      )}
      <Input
        label="Chat identities"
        name="identities"
        defaultValue={human?.identities.join(', ')}
        placeholder="telegram:12345"
        hint="Who they are on each platform, with commas between."
      />
      {hasSso && (
        <Input
          label="Single sign-on subject"
          name="sso.subject"
          value={subject}
          onChange={({ target }) => setSubject(target.value)}
          hint="Their id at the identity provider. Whoever has it there signs in as this human."
        />
      )}
      {isLinked && (
        <Check
          label="Take their role and reach from claims"
          name="sso.from_claims"
          checked={fromClaims}
          onChange={({ target }) => setFromClaims(target.checked)}
        />
      )}
    </>
  );
}

/** With a `subject`, it adds someone who has tried single sign-on. */
export function NewHumanForm({ subject, close }: { subject?: string; close: () => void }) {
  async function save(values: Values): Promise<void> {
    const { name, token, sso } = await api.call('POST /v1/humans', {
      body: {
        name: values.text('name'),
        role: 'viewer',
        reach: {},
        ...fieldsIn(values),
        sso: ssoIn(values),
        token: values.checked('token'),
      },
    });
    if (token) await showToken({ name, token });
    else if (!sso) await issueLink(name);
  }
  return (
    <Form save={save} close={close}>
      <Input label="Name" name="name" required maxLength={64} />
      <Fields subject={subject} />
      <Check
        label="Give them a token, for the command line and programs"
        name="token"
        defaultChecked={!subject}
      />
    </Form>
  );
}

const editedText = ({ role, reach, identities, sso }: HumanView) =>
  stringify({ role, reach, identities, sso });

function changesIn(values: Values, { sso: earlier }: HumanView) {
  const sso = ssoIn(values);
  // A link that is left alone keeps its issuer, which may be an earlier one.
  const isKept = sso?.subject === earlier?.subject && sso?.from_claims === earlier?.from_claims;
  return { ...fieldsIn(values), ...(values.data.has('sso.subject') && !isKept && { sso: sso ?? null }) };
}

export function HumanForm({ human, close }: { human: HumanView; close: () => void }) {
  const { name } = human;
  return (
    <Editing of={human} reread={() => api.call('GET /v1/humans/:name', { name })} textOf={editedText}>
      {(shown, ifUnchanged) => (
        <Form
          close={close}
          save={(values) =>
            ifUnchanged((options) =>
              api.call('PATCH /v1/humans/:name', { name, body: changesIn(values, shown) }, options),
            )
          }
        >
          <Fields human={shown} />
        </Form>
      )}
    </Editing>
  );
}
