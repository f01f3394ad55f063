import { ChevronDown, ChevronRight, ChevronUp } from 'lucide-react';
import { useEffect, useMemo, useRef, useState, type ReactNode } from 'react';
import { visible } from '../ui/invisible';
import { useFilters } from '../ui/use-filters';
import { VirtualList } from '../ui/virtual-list';
import { treeRows, type TreeRow } from './tree-rows';

const ROW_PX = 30;
const INDENT_PX = 12;
const MAX_INDENTS = 8;

interface Props<File> {
  label: string;
  files: File[];
  /** What is in view unless the address says. The tree's first by default. */
  prefers?: (file: File) => boolean;
  /** What goes before and after a file's name. */
  marks: (file: File) => [ReactNode, ReactNode];
  children: (file: File) => ReactNode;
}

/** A tree of files with a filter, beside the one that the address names. */
export function FileBrowser<File extends { path: string }>(props: Props<File>) {
  const { label, files, prefers = () => true, marks, children } = props;
  const { values, set } = useFilters({ file: '', filter: '' });
  const [closed, setClosed] = useState<string[]>([]);
  const filter = values.filter.trim().toLowerCase();
  const rows = useMemo(
    () => treeRows(files.filter(({ path }) => path.toLowerCase().includes(filter))),
    [files, filter],
  );
  const ordered = useMemo(() => rows.flatMap(({ file }) => file ?? []), [rows]);
  const current = values.file
    ? files.find(({ path }) => path === values.file)
    : (ordered.find(prefers) ?? ordered[0]);
  // Once the address names it, a live run's next file cannot take its place.
  useEffect(() => {
    if (current && !values.file) set({ file: current.path }, { replace: true });
  });
  const pane = useRef<HTMLDivElement>(null);
  function show({ path }: File, takesFocus = false) {
    set({ file: path });
    const top = pane.current?.getBoundingClientRect().top ?? 0;
    if (top < 0 || top > innerHeight - ROW_PX) pane.current?.scrollIntoView();
    if (takesFocus) pane.current?.focus({ preventScroll: true });
  }
  const place = current ? ordered.indexOf(current) : -1;
  const shown = filter
    ? rows
    : rows.filter(({ path }) => !closed.some((folder) => path !== folder && path.startsWith(folder)));

  const step = (title: string, icon: ReactNode, to: File | undefined) => (
    <button
      className="icon"
      aria-label={title}
      title={title}
      aria-disabled={!to}
      onClick={() => to && show(to)}
    >
      {icon}
    </button>
  );
  function row({ path, name, depth, file }: TreeRow<File>) {
    const isOpen = filter !== '' || !closed.includes(path);
    const [before, after] = file ? marks(file) : [isOpen ? <ChevronDown /> : <ChevronRight />];
    const toggle = () => setClosed(isOpen ? [...closed, path] : closed.filter((each) => each !== path));
    return (
      <button
        className="bare entry"
        title={visible(path)}
        style={{ paddingLeft: 6 + Math.min(depth, MAX_INDENTS) * INDENT_PX }}
        aria-current={file && file === current}
        aria-expanded={file ? undefined : isOpen}
        // From the keyboard, hundreds of rows could lie between this one and its file.
        onClick={file ? ({ detail }) => show(file, detail === 0) : toggle}
      >
        <span className="clip grow">{visible(name)}</span>
        <span className="lead">{before}</span>
        {after}
      </button>
    );
  }

  return (
    <div className="file-browser">
      <div className="file-tree">
        <div className="tree-tools">
          <input
            type="search"
            className="grow"
            aria-label="Filter files"
            placeholder="Filter files"
            value={values.filter}
            onChange={({ target }) => set({ filter: target.value }, { replace: true })}
          />
          {step('Previous file', <ChevronUp />, ordered[place - 1])}
          {step('Next file', <ChevronDown />, ordered[place + 1])}
        </div>
        {rows.length === 0 && <p className="muted">No file has that in its path.</p>}
        <VirtualList
          label={label}
          items={shown}
          rowPx={ROW_PX}
          keyOf={({ path }) => path}
          inView={shown.findIndex(({ file }) => current && file === current)}
        >
          {row}
        </VirtualList>
      </div>
      <div ref={pane} className="file-pane" tabIndex={-1}>
        {current
          ? children(current)
          : values.file && (
              <p className="notice">
                <code>{visible(values.file)}</code> is not among these files. Choose one from the list.
              </p>
            )}
      </div>
    </div>
  );
}
