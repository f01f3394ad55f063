import type { NamedRepository } from '@convoke/contracts';
import { ArrowUp, GitBranch, Paperclip, X } from 'lucide-react';
import { useRef, useState, type ReactNode } from 'react';
import { useCan } from '../api/resources';
import { forScreen } from '../runs/screen-wording';
import { useRequestKey } from '../runs/use-request-key';
import { SECRET, useDraft, useKept } from '../ui/draft';
import { checkControls, FieldErrors, placeErrors } from '../ui/field-errors';
import { bytes } from '../ui/format';
import { useOnce } from '../ui/once';
import { toast } from '../ui/toasts';
import type { Addressee } from './addressees';
import { RepositoryFields, useRepositoryChoice } from './repository-fields';

export interface Message {
  text: string;
  files: File[];
  repository: NamedRepository | undefined;
  headersFor: ReturnType<typeof useRequestKey>;
}

interface Props {
  placeholder: string;
  to: Addressee;
  isFollowUp?: boolean;
  note?: ReactNode;
  say: (message: Message) => Promise<unknown>;
}

/** What was typed stays until the gateway has taken it. It needs a `DraftScope`, all of which is then discarded. */
export function Composer({ placeholder, to, isFollowUp, note, say }: Props) {
  const [text, setText] = useKept('text', '');
  // Files cannot be stored, so they are kept as a password is.
  const [files, setFiles] = useKept<File[]>(`files${SECRET}`, []);
  const [showsRepository, showRepository] = useKept('shows repository', !isFollowUp);
  const { repository } = useRepositoryChoice(to);
  const [draft, headersFor, admin] = [useDraft(), useRequestKey(), useCan('admin')];
  const [errors, setErrors] = useState<ReturnType<typeof placeErrors>>();
  const form = useRef<HTMLFormElement>(null);
  const chooser = useRef<HTMLInputElement>(null);
  const { start, busy } = useOnce({
    async work() {
      setErrors(undefined);
      checkControls(form.current as HTMLFormElement);
      await say({ text, files, repository: showsRepository ? repository : undefined, headersFor });
      draft.discard();
    },
    onError: (error) =>
      form.current ? setErrors(placeErrors(error, form.current)) : toast(error.message, true),
  });
  const submit = () => text.trim() && start();
  const attach = (chosen: FileList | null) => {
    const added = [...(chosen ?? [])];
    setFiles([...files.filter(({ name }) => !added.some((file) => file.name === name)), ...added]);
  };
  return (
    <form
      ref={form}
      className="composer"
      noValidate
      onSubmit={(event) => {
        event.preventDefault();
        submit();
      }}
      onDragOver={(event) => event.preventDefault()}
      onDrop={(event) => {
        if (event.dataTransfer.files.length === 0) return;
        event.preventDefault();
        attach(event.dataTransfer.files);
      }}
    >
      {errors?.atFoot && (
        <p className="notice bad" role="alert">
          {forScreen(errors.atFoot)}
        </p>
      )}
      {note && <small>{note}</small>}
      {showsRepository && (
        <FieldErrors value={errors?.atFields ?? new Map()}>
          <RepositoryFields to={to} isFollowUp={isFollowUp} />
        </FieldErrors>
      )}
      {files.length > 0 && (
        <div className="row">
          {files.map((file) => (
            <button
              key={file.name}
              type="button"
              aria-label={`Remove ${file.name}`}
              onClick={() => setFiles(files.filter((each) => each !== file))}
            >
              {file.name} <small>{bytes(file.size)}</small> <X />
            </button>
          ))}
        </div>
      )}
      <div className="composer-line">
        <input
          ref={chooser}
          type="file"
          multiple
          hidden
          onChange={({ target }) => {
            attach(target.files);
            target.value = '';
          }}
        />
        <button
          type="button"
          className="icon"
          aria-label="Attach files"
          onClick={() => chooser.current?.click()}
        >
          <Paperclip />
        </button>
        {isFollowUp && admin && (
          <button
            type="button"
            className="icon"
            aria-label="Choose a repository"
            aria-expanded={showsRepository}
            onClick={() => showRepository(!showsRepository)}
          >
            <GitBranch />
          </button>
        )}
        <textarea
          aria-label="Message"
          rows={1}
          autoFocus
          readOnly={busy}
          placeholder={placeholder}
          value={text}
          onChange={({ target }) => setText(target.value)}
          onPaste={({ clipboardData }) => attach(clipboardData.files)}
          onKeyDown={(event) => {
            // Enter also confirms a word in an input method for Chinese or Japanese.
            if (event.key !== 'Enter' || event.shiftKey || event.nativeEvent.isComposing) return;
            event.preventDefault();
            submit();
          }}
        />
        <button className="icon primary" aria-label="Send" aria-busy={busy}>
          <ArrowUp />
        </button>
      </div>
    </form>
  );
}
