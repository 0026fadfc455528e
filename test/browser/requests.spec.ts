import { expect } from '@playwright/test';
import { expectAccessible } from './axe.ts';
import { test as base } from './fixtures.ts';
import { address, button, field, fill, goTo, openDialog, pick, rows, submit, whyDisabled } from './steps.ts';

/** The server shares this process's clock, so the test can let its hour pass. */
const test = base.extend<{ letPass(minutes: number): void }>({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
  letPass: async ({}, use) => {
    const { now } = Date;
    await use((minutes) => {
      Date.now = () => now() + minutes * 60_000;
    });
    Date.now = now;
  },
});

// A grant must end by itself, with no job to remove it.
test.use({ scheduling: false });

test('an engineer gets one topic at night, loses it on time, and is offboarded', async ({
  page,
  browser,
  baseURL,
  admin,
  becomeUser,
  broker,
  letPass,
  failedCalls,
}) => {
  const topic = 'night.ledger';
  await broker.createTopic(topic);
  await broker.put(topic, [{ value: 'entry 4710' }]);
  const asAdmin = await browser.newContext({ baseURL, storageState: await page.context().storageState() });
  const approver = await asAdmin.newPage();
  await becomeUser('engineer', {
    grants: [{ effect: 'allow', resource: 'topic', pattern: 'night.*', operations: ['view'] }],
  });

  await test.step('a connection out of sight can be asked for by name', async () => {
    await page.goto(address('/kafka/topic', { connection: 'unseen', topic }));
    await page.getByRole('link', { name: 'Request access' }).click();
    await expect(page.getByRole('combobox', { name: 'Connection' })).toHaveValue('unseen');
    await fill(page, { 'Resource type': 'Whole cluster' });
    await expect(page.getByRole('main')).toContainText('every topic, queue, key and group on unseen');
  });

  await test.step('the refusal fills in the request', async () => {
    await page.goto(address('/kafka/topic', { connection: 'kafka-prod', topic }));
    await expect(await whyDisabled(page, 'Produce')).toContainText('Press it to request access');
    await page.keyboard.press('Enter');
    await expect(page.getByRole('checkbox', { name: 'produce' })).toBeChecked();
    await page.goBack();
    await page.getByRole('link', { name: 'Request access' }).click();
    await expect(field(page, 'Name or pattern')).toHaveValue(topic);
    await expect(page.getByRole('checkbox', { checked: true })).toHaveAccessibleName('consume');
    await fill(page, { Reason: 'Settlement is stuck' });
    await expectAccessible(page, 'the form');
    await button(page, 'Send request').click();
    await expect(page.getByRole('main')).toContainText('Waiting for someone else');
    await expect(button(page, 'Approve')).toBeHidden();
  });

  await test.step('another person approves it, for less time', async () => {
    await approver.goto('/requests');
    await expect(approver.getByRole('navigation')).toContainText('1 waiting for you');
    await expectAccessible(approver, 'the list');
    await rows(approver, 'Requests').filter({ hasText: 'Settlement is stuck' }).click();
    const dialog = await openDialog(approver, 'Approve');
    await fill(dialog, { Duration: '45m' });
    await expect(dialog.getByRole('region', { name: 'Who gains and loses' })).toContainText(
      /engineer on kafka-prod, until .*topic\.consume on night\.ledger/,
    );
    await submit(dialog, 'Approve request');
  });

  await test.step('the live tail ends at the expiry, though the topic is quiet', async () => {
    await page.getByRole('link', { name: `Open ${topic}` }).click();
    await expect(page.getByRole('main')).toContainText('entry 4710');
    await pick(page, 'Live');
    await expect(page.getByText('Following')).toBeVisible();
    await broker.put(topic, [{ value: 'entry 4711' }]);
    await expect(page.getByRole('main')).toContainText('entry 4711');
    letPass(45);
    const ended = page.getByRole('alert');
    await expect(ended).toContainText(/no grant covers topic\.consume.*The tail has ended/);
    await expect(ended.getByRole('link', { name: 'Request access' })).toBeVisible();
  });

  await test.step('one timeline tells it all', async () => {
    await goTo(page, 'Requests');
    await rows(page, 'Requests').filter({ hasText: 'Expired' }).click();
    await expect(rows(page, 'Timeline')).toHaveText([
      /engineer.*Requested.*Settlement is stuck/,
      /admin.*Approved until/,
      /engineer.*kafka\.messages\.browse.*night\.ledger.*Success/,
      /engineer.*kafka\.messages\.tail.*night\.ledger.*Success/,
      /Expired/,
    ]);
    await expectAccessible(page, 'a request');
    expect(failedCalls).toEqual([]);
  });

  await test.step('offboarding ends an open tail, and gives a receipt', async () => {
    const grant = { effect: 'allow' as const, resource: 'topic' as const, pattern: topic, operations: ['consume'] };
    await admin('users.changeRules', { user: 'engineer', add: { grants: [grant] } });
    await page.goto(address('/kafka/topic', { connection: 'kafka-prod', topic, from: 'live' }));
    await expect(page.getByText('Following')).toBeVisible();
    await approver.goto(address('/user', { user: 'engineer' }));
    const dialog = await openDialog(approver, 'Offboard');
    await expect(dialog).toContainText('1 person would lose access');
    await submit(dialog, 'Offboard user');
    await expect(button(page, 'Sign in')).toBeVisible();
    await expect(approver.getByRole('region', { name: 'Receipt' })).toContainText(/1 session.*night\.\*/);
    await expectAccessible(approver, 'a receipt');
    const download = approver.waitForEvent('download');
    await button(approver, 'Download').click();
    expect((await download).suggestedFilename()).toMatch(/^offboarding-\d+\.json$/);
    await asAdmin.close();
  });
});
