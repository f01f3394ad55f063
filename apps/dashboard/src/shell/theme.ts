import { store } from '../api/store';

const KEY = 'convoke.theme';
const system = matchMedia('(prefers-color-scheme: dark)');
const isDark = () => (localStorage.getItem(KEY) ?? (system.matches ? 'dark' : 'light')) === 'dark';

export const dark = store(isDark());

function apply(): void {
  dark.set(isDark());
  document.documentElement.style.colorScheme = dark.get() ? 'dark' : 'light';
}

/** Switching back to the system's theme follows the system again. */
export function switchTheme(): void {
  if (dark.get() !== system.matches) localStorage.removeItem(KEY);
  else localStorage.setItem(KEY, dark.get() ? 'light' : 'dark');
  apply();
}

system.addEventListener('change', apply);
apply();
