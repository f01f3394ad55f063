import { X } from 'lucide-react';
import { useId, useLayoutEffect, useRef, useState, type ReactNode } from 'react';
import { DraftScope } from './draft';
import { isRepeat } from './once';

interface Props {
  title: string;
  close: () => void;
  wide?: boolean;
  children: ReactNode;
}

/** The browser's own modal dialog, which holds the focus, closes on Escape and gives the focus back. */
export function Dialog({ title, close, wide, children }: Props) {
  const ref = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const dialog = ref.current;
    dialog?.showModal();
    dialog?.querySelector<HTMLElement>('input:not([readonly]), select, textarea')?.focus();
    return () => dialog?.close();
  }, []);
  return (
    <dialog
      ref={ref}
      className={wide ? 'wide' : undefined}
      aria-labelledby={id}
      onClose={({ target }) => target === ref.current && close()}
    >
      <div className="dialog-head">
        <h2 id={id}>{title}</h2>
        <button
          type="button"
          className="icon"
          aria-label="Close"
          onClick={(event) => isRepeat(event) || close()}
        >
          <X />
        </button>
      </div>
      <DraftScope name={title}>{children}</DraftScope>
    </dialog>
  );
}

interface OpenerProps {
  title: string;
  /** What the button shows, if not the title. */
  label?: ReactNode;
  className?: string;
  wide?: boolean;
  children: (close: () => void) => ReactNode;
}

/** A button that opens a dialog. */
export function Opener({ title, label = title, className, wide, children }: OpenerProps) {
  const [open, setOpen] = useState(false);
  const close = () => setOpen(false);
  return (
    <>
      <button
        type="button"
        className={className}
        aria-haspopup="dialog"
        aria-label={label === title ? undefined : title}
        onClick={(event) => isRepeat(event) || setOpen(true)}
      >
        {label}
      </button>
      {open && (
        <Dialog title={title} close={close} wide={wide}>
          {children(close)}
        </Dialog>
      )}
    </>
  );
}
