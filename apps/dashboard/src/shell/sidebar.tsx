import type { Principal } from '@convoke/contracts';
import {
  Activity,
  Bot,
  CalendarClock,
  ChartColumn,
  Cpu,
  HeartPulse,
  Inbox,
  Kanban,
  LogOut,
  Menu,
  MessageSquare,
  Moon,
  Network,
  Plug,
  Puzzle,
  Radio,
  ScrollText,
  ShieldCheck,
  Sun,
  Users,
  type LucideIcon,
} from 'lucide-react';
import { useState } from 'react';
import { Link, useLocation } from 'wouter';
import { signOut } from '../api/sign-out';
import { useInboxAlerts } from '../inbox/use-inbox-alerts';
import { dark, switchTheme } from './theme';

const GROUPS: Record<string, [to: string, label: string, icon: LucideIcon, only?: 'admin'][]> = {
  Work: [
    ['/inbox', 'Inbox', Inbox],
    ['/chat', 'Chat', MessageSquare],
    ['/board', 'Task Board', Kanban],
    ['/runs', 'Runs', Activity],
    ['/approvals', 'Approvals', ShieldCheck],
  ],
  Build: [
    ['/agents', 'Agents', Bot],
    ['/teams', 'Teams', Network],
    ['/skills', 'Skills', Puzzle],
    ['/providers', 'Providers', Cpu, 'admin'],
    ['/mcp-servers', 'MCP Servers', Plug, 'admin'],
    ['/channels', 'Channels', Radio, 'admin'],
    ['/schedules', 'Schedules', CalendarClock],
  ],
  Operate: [
    ['/humans', 'Humans', Users, 'admin'],
    ['/spend', 'Spend', ChartColumn],
    ['/health', 'Health', HeartPulse],
    ['/audit', 'Audit trail', ScrollText, 'admin'],
  ],
};

export function Sidebar({ me }: { me: Principal }) {
  const [location] = useLocation();
  const [open, setOpen] = useState(false);
  const waiting = useInboxAlerts();
  const isDark = dark.use();
  return (
    <header className={open ? 'sidebar open' : 'sidebar'}>
      <div className="brand">
        <img src="icon.svg" alt="" width={26} height={26} />
        <span className="grow">Convoke</span>
        {waiting && (
          <Link href="/inbox" className="badge" aria-label={`Inbox ${waiting}`}>
            <Inbox /> {waiting}
          </Link>
        )}
        <button className="icon menu" aria-label="Menu" aria-expanded={open} onClick={() => setOpen(!open)}>
          <Menu />
        </button>
      </div>
      <nav aria-label="Main" onClick={() => setOpen(false)}>
        {Object.entries(GROUPS).map(([group, links]) => (
          <div key={group}>
            <p className="eyebrow">{group}</p>
            {links
              .filter(([, , , only]) => !only || me.role === only)
              .map(([to, label, Icon]) => (
                <Link key={to} href={to} aria-current={location.startsWith(to) ? 'page' : undefined}>
                  <Icon /> {label}
                  {to === '/inbox' && waiting && <span className="badge">{waiting}</span>}
                </Link>
              ))}
          </div>
        ))}
      </nav>
      <div className="me">
        <Link href="/sessions" className="grow" title="Your sessions" onClick={() => setOpen(false)}>
          <strong className="clip">{me.name}</strong>
          <small>{me.role === 'admin' ? 'administrator' : me.role}</small>
          <span className="unseen">: your sessions</span>
        </Link>
        <button
          className="icon"
          aria-label={`Use the ${isDark ? 'light' : 'dark'} theme`}
          onClick={switchTheme}
        >
          {isDark ? <Sun /> : <Moon />}
        </button>
        <button className="icon" aria-label="Sign out" onClick={() => void signOut()}>
          <LogOut />
        </button>
      </div>
    </header>
  );
}
