import { useMutation } from '@tanstack/react-query';
import { ArrowUp, Paperclip, X } from 'lucide-react';
import { useRef, useState } from 'react';
import { bytes } from '../ui/format';

interface Props {
  placeholder: string;
  say: (text: string, files: File[]) => Promise<unknown>;
}

/** What was typed stays until the gateway has taken it. */
export function Composer({ placeholder, say }: Props) {
  const [text, setText] = useState('');
  const [files, setFiles] = useState<File[]>([]);
  const chooser = useRef<HTMLInputElement>(null);
  const { mutate, error, isPending } = useMutation({
    mutationFn: () => say(text, files),
    onSuccess() {
      setText('');
      setFiles([]);
    },
  });
  const submit = () => text.trim() && !isPending && mutate();
  const attach = (chosen: FileList | null) => {
    const added = [...(chosen ?? [])];
    setFiles([...files.filter(({ name }) => !added.some((file) => file.name === name)), ...added]);
  };
  return (
    <form
      className="composer"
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
      {error && (
        <p className="notice bad" role="alert">
          {error.message}
        </p>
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
        <textarea
          aria-label="Message"
          rows={1}
          autoFocus
          readOnly={isPending}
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
        <button className="icon primary" aria-label="Send" aria-busy={isPending}>
          <ArrowUp />
        </button>
      </div>
    </form>
  );
}
