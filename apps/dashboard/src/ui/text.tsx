import { spelledOut } from '@convoke/contracts';
import { memo } from 'react';
import ReactMarkdown, { type Components } from 'react-markdown';
import remarkGfm from 'remark-gfm';

const WEB_ADDRESS = /^(https?:\/\/|mailto:)/i;
const PLUGINS = [remarkGfm];
const DIFF_CLASSES: Record<string, string> = { '+': 'added', '-': 'removed', '@': 'hunk' };

const linkTo = (href: string | undefined, text: React.ReactNode) =>
  href && WEB_ADDRESS.test(href) ? (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer">
      {text}
    </a>
  ) : (
    <span>{text}</span>
  );

const COMPONENTS: Components = {
  // A relative link could lead to `#code=`, and so sign the reader in as someone else.
  a: ({ href, children }) => linkTo(href, children),
  // Loading an image would tell its host whatever the agent put into the address.
  img: ({ src, alt }) => linkTo(src, `[image${alt ? `: ${alt}` : ''}]`),
  input: ({ checked }) => <span>{checked ? '☑' : '☐'}</span>,
  h1: 'h3',
  h2: 'h3',
};

/** What an agent wrote. HTML in it is shown as text. */
export const Markdown = memo(({ text }: { text: string }) => (
  <div className="prose">
    <ReactMarkdown remarkPlugins={PLUGINS} components={COMPONENTS}>
      {text}
    </ReactMarkdown>
  </div>
));

/** Text exactly as it is, with what is invisible spelled out. */
export const Exact = ({ text }: { text: string }) => <pre className="exact">{spelledOut(text)}</pre>;

/** What is approved is shown to its last character, also a patch that is cut short or that no parser would take. */
const PatchText = ({ lines }: { lines: string[] }) => (
  <pre className="exact patch">
    {lines.map((line, index) => (
      <span key={index} className={DIFF_CLASSES[line[0] ?? '']}>
        {spelledOut(`${line}\n`)}
      </span>
    ))}
  </pre>
);

/** A call's arguments, each in full. */
export const Arguments = ({ of }: { of: Record<string, unknown> }) => (
  <dl className="arguments">
    {Object.entries(of).map(([name, value]) => (
      <div key={name}>
        <dt>{spelledOut(name)}</dt>
        <dd>
          {name === 'diff' && typeof value === 'string' ? (
            <PatchText lines={value.replace(/\n$/, '').split('\n')} />
          ) : (
            <Exact text={typeof value === 'string' ? value : JSON.stringify(value, null, 2)} />
          )}
        </dd>
      </div>
    ))}
  </dl>
);
