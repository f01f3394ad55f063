import { ChevronLeft, type LucideIcon } from 'lucide-react';
import { useEffect, type ReactNode } from 'react';
import { Link } from 'wouter';
import { DraftScope } from './draft';
import { setTitle } from './title';

interface PageProps {
  title: string;
  about?: ReactNode;
  back?: [to: string, label: string];
  actions?: ReactNode;
  /** It takes the window's height, and its parts scroll. */
  fill?: boolean;
  children: ReactNode;
}

export function Page({ title, about, back, actions, fill, children }: PageProps) {
  useEffect(() => setTitle({ page: title }), [title]);
  return (
    <div className={fill ? 'page fill' : 'page'}>
      <header className="page-head">
        <div className="grow">
          {back && (
            <Link className="back" href={back[0]}>
              <ChevronLeft /> {back[1]}
            </Link>
          )}
          <h1>{title}</h1>
          {about && <div className="about">{about}</div>}
        </div>
        <div className="row">{actions}</div>
      </header>
      {children}
    </div>
  );
}

export const Card = ({
  title,
  actions,
  children,
}: {
  title: string;
  actions?: ReactNode;
  children: ReactNode;
}) => (
  <section className="card" aria-label={title}>
    <div className="card-head">
      <h2>{title}</h2>
      <div className="row">{actions}</div>
    </div>
    <DraftScope name={title}>{children}</DraftScope>
  </section>
);

/** Each tab has an address. The first one's is `base`. */
export const Tabs = ({
  base,
  tabs,
  current = '',
}: {
  base: string;
  tabs: [string, string][];
  current?: string;
}) => (
  <nav className="tabs" aria-label="Sections">
    {tabs.map(([tab, label]) => (
      <Link
        key={tab}
        href={tab ? `${base}/${tab}` : base}
        aria-current={tab === current ? 'page' : undefined}
      >
        {label}
      </Link>
    ))}
  </nav>
);

export const Empty = ({
  icon: Icon,
  title,
  children,
}: {
  icon: LucideIcon;
  title: string;
  children?: ReactNode;
}) => (
  <div className="empty">
    <Icon />
    <h2>{title}</h2>
    <p>{children}</p>
  </div>
);

export const Facts = ({ of }: { of: [name: string, value: ReactNode][] }) => (
  <dl className="facts">
    {of.map(
      ([name, value]) =>
        value != null &&
        value !== '' && (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ),
    )}
  </dl>
);
