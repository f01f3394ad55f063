import { Check, Copy } from 'lucide-react';
import { useRef, useState, type ReactNode } from 'react';
import { Input } from './form';

/** A text to take elsewhere. */
export function Copyable({ label, value, hint }: { label: string; value: string; hint?: ReactNode }) {
  const input = useRef<HTMLInputElement>(null);
  const [copied, setCopied] = useState<string>();
  function copy() {
    input.current?.select();
    // Over plain HTTP there is no other clipboard.
    if (document.execCommand('copy')) setCopied(value);
  }
  return (
    <div className="copyable">
      <Input ref={input} label={label} value={value} readOnly onFocus={({ target }) => target.select()} />
      <button type="button" onClick={copy}>
        {copied === value ? <Check /> : <Copy />} {copied === value ? 'Copied' : 'Copy'}
      </button>
      {hint && <small>{hint}</small>}
    </div>
  );
}
