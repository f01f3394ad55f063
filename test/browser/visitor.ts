import { join } from 'node:path';
import { until } from '@convoke/testing';
import axe, { type AxeResults } from 'axe-core';
import { expect } from '@jest/globals';
import type { Browser, Locator, Page } from 'playwright-core';
import { atEnd } from '../support/clean-up';
import type { Client } from '../support/client';

const DESKTOP = { width: 1280, height: 860 };
export const PHONE = { width: 390, height: 800 };
const PATIENCE_MS = 20_000;
const MAX_TAB_PRESSES = 40;

/** A human at the dashboard. By the end of the test, the page must have thrown nothing and asked no other host. */
export class Visitor {
  private readonly faults: string[] = [];

  private constructor(readonly page: Page) {}

  /** `elsewhere` is an address that the test has the browser leave for. */
  static async arrive(browser: Browser, api: Client, elsewhere = api.url): Promise<Visitor> {
    const { url } = api;
    const context = await browser.newContext({ viewport: DESKTOP, reducedMotion: 'reduce' });
    context.setDefaultTimeout(PATIENCE_MS);
    const visitor = new Visitor(await context.newPage());
    const { page, faults } = visitor;
    page.on('pageerror', ({ message }) => faults.push(message));
    page.on('console', (line) => line.text().includes('Content Security Policy') && faults.push(line.text()));
    page.on(
      'request',
      (request) =>
        request.url().startsWith('http') &&
        ![url, elsewhere].some((each) => request.url().startsWith(each)) &&
        faults.push(request.url()),
    );
    atEnd(async () => {
      await context.close();
      expect(faults).toEqual([]);
    });
    await page.goto(
      api.token ? `${url}/#code=${(await api.post<{ code: string }>('/v1/sign-in-codes')).code}` : url,
    );
    return visitor;
  }

  /** Opens another window of the same browser. */
  async openWindow(route: string): Promise<Visitor> {
    const other = new Visitor(await this.page.context().newPage());
    other.page.on('pageerror', ({ message }) => this.faults.push(message));
    await other.page.goto(new URL(`/#${route}`, this.page.url()).href);
    return other;
  }

  async hasTitle(title: string): Promise<void> {
    await until(`the tab's title is "${title}"`, async () => (await this.page.title()) === title);
  }

  /** The open dialog, or else the whole page. */
  private async front(): Promise<Page | Locator> {
    const dialog = this.page.getByRole('dialog');
    return (await dialog.count()) > 0 ? dialog : this.page;
  }

  /** Follows links, one after another. The first is the menu's. */
  async go(section: string, ...links: string[]): Promise<void> {
    await this.page.getByRole('navigation', { name: 'Main' }).getByRole('link', { name: section }).click();
    for (const name of links) await this.follow(name);
  }

  follow = (name: string) =>
    this.page.getByRole('main').getByRole('link', { name, exact: true }).first().click();

  async press(name: string | RegExp): Promise<void> {
    await (await this.front()).getByRole('button', { name, exact: true }).first().click();
  }

  /** Presses a dialog's button, and waits until the dialog has closed. */
  async submit(name = 'Save'): Promise<void> {
    await this.press(name);
    await this.page.getByRole('dialog').waitFor({ state: 'detached' });
  }

  /** Types into fields, chooses in selects and ticks boxes, by their labels. */
  async fill(fields: Record<string, string | true>): Promise<void> {
    const front = await this.front();
    for (const [label, value] of Object.entries(fields)) {
      const field = front.getByLabel(label, { exact: true });
      if (value === true) await field.check();
      else if (await field.evaluate(({ tagName }: { tagName: string }) => tagName === 'SELECT'))
        await field.selectOption({ label: value });
      else await field.fill(value);
    }
  }

  /** Presses Tab until what has this name is reached, and then Enter. */
  async tabTo(name: string): Promise<void> {
    const focused = 'document.activeElement.ariaLabel ?? document.activeElement.textContent.trim()';
    for (let presses = 0; (await this.page.evaluate(focused)) !== name; presses++) {
      if (presses === MAX_TAB_PRESSES) throw new Error(`Tab does not reach "${name}".`);
      await this.page.keyboard.press('Tab');
    }
    await this.page.keyboard.press('Enter');
  }

  async say(text: string): Promise<void> {
    await this.fill({ Message: text });
    await this.page.keyboard.press('Enter');
  }

  sees = (text: string | RegExp, within: Page | Locator = this.page) =>
    within.getByText(text).filter({ visible: true }).first().waitFor();
  region = (name: string) => this.page.getByRole('region', { name, exact: true });
  row = (name: string) => this.page.getByRole('row', { name });

  /** Notes axe's serious findings in both themes, and overflow at phone width. With TEST_SCREENSHOTS, saves pictures there. */
  async inspect(screen: string): Promise<void> {
    const { page, faults } = this;
    const folder = process.env.TEST_SCREENSHOTS;
    const picture = (look: string) =>
      folder && page.screenshot({ path: join(folder, `${screen}.${look}.png`) });
    await page.getByText('Loading…').first().waitFor({ state: 'detached' });
    if (!(await page.evaluate('"axe" in window'))) await page.evaluate(axe.source);
    for (const [colorScheme, options] of [
      ['dark', { runOnly: ['color-contrast', 'link-in-text-block'] }],
      ['light', {}],
    ] as const) {
      await page.emulateMedia({ colorScheme });
      await page.evaluate('new Promise(requestAnimationFrame)');
      const violations = await page.evaluate<AxeResults['violations']>(
        `axe.run(${JSON.stringify({ ...options, resultTypes: ['violations'] })}).then((results) => results.violations)`,
      );
      for (const { id, impact, nodes } of violations)
        if (impact === 'serious' || impact === 'critical')
          faults.push(`${screen}, ${colorScheme}: ${id} at ${nodes[0]?.html}`);
      await picture(colorScheme);
    }
    await page.setViewportSize(PHONE);
    if (
      await page.evaluate(
        '[...document.querySelectorAll("html, main, dialog")].some((each) => each.scrollWidth > each.clientWidth)',
      )
    )
      faults.push(`${screen} is too wide for a phone`);
    await picture('phone');
    await page.setViewportSize(DESKTOP);
  }
}
