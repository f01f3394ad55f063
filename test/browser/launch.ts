import { findChromium } from '@convoke/testing';
import { chromium, type Browser } from 'playwright-core';

export function launchBrowser(args: string[] = []): Promise<Browser> {
  const executablePath = findChromium();
  if (!executablePath) throw new Error('Chromium is not installed. `npm test` installs it.');
  return chromium.launch({ executablePath, args: ['--disable-gpu', ...args] });
}
