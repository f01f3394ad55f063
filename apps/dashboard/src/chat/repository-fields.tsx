import type { NamedRepository } from '@convoke/contracts';
import { useCan, useTeams } from '../api/resources';
import { useKept } from '../ui/draft';
import { Input, Select } from '../ui/form';
import type { Addressee } from './addressees';

const PLACES = {
  path: { option: 'A folder on the server', label: 'Folder', example: '/srv/shop' },
  url: { option: 'A git URL', label: 'URL', example: 'https://example.org/shop.git' },
};

interface Choice {
  kind: '' | keyof typeof PLACES;
  place: string;
  ref: string;
}

/** The repository in the draft that this is in. */
export function useRepositoryChoice({ team }: Addressee) {
  const [choice, choose] = useKept<Choice>('repository', { kind: '', place: '', ref: '' });
  const teamHasOne = useTeams().data?.some(({ name, has_repository }) => name === team && has_repository);
  const ref = choice.ref.trim() || undefined;
  const repository: NamedRepository | undefined = choice.kind
    ? { [choice.kind]: choice.place.trim(), ref }
    : teamHasOne && ref
      ? { ref }
      : undefined;
  return { choice, choose, teamHasOne, repository };
}

/** Only an administrator chooses. Anyone else is told when the team brings its own. */
export function RepositoryFields({ to, isFollowUp }: { to: Addressee; isFollowUp?: boolean }) {
  const { choice, choose, teamHasOne } = useRepositoryChoice(to);
  const { kind, place, ref } = choice;
  if (!useCan('admin'))
    return teamHasOne && <small>The run works on the team's repository, and leaves a branch.</small>;
  return (
    <div className="repository-fields">
      <Select
        label="Repository"
        value={kind}
        onChange={({ target }) => choose({ ...choice, kind: target.value as Choice['kind'] })}
        options={[
          ['', isFollowUp ? 'As before' : teamHasOne ? "The team's own" : 'None'],
          ...Object.entries(PLACES).map(([value, { option }]) => [value, option] as const),
        ]}
      />
      {kind && (
        <Input
          label={PLACES[kind].label}
          name={`repository.${kind}`}
          required
          placeholder={PLACES[kind].example}
          value={place}
          onChange={({ target }) => choose({ ...choice, place: target.value })}
        />
      )}
      {(kind || teamHasOne) && (
        <Input
          label="Ref"
          name="repository.ref"
          placeholder="Branch, tag or commit"
          value={ref}
          onChange={({ target }) => choose({ ...choice, ref: target.value })}
        />
      )}
      {kind && (
        <small>
          The run starts from the last commit, unless you name a ref.{' '}
          {kind === 'path'
            ? 'Its branch is written to the folder, whose files stay as they are.'
            : 'Its branch stays with the run, and is not pushed.'}
        </small>
      )}
    </div>
  );
}
