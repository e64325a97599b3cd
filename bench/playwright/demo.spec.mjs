// The browser cases of brain/suite/cases/plans, step for step, as Playwright tests.
import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { expect, test } from '@playwright/test';

const button = (page, name) => page.getByRole('button', { name, exact: true });
const link = (page, name) => page.getByRole('link', { name, exact: true });
async function shows(page, ...texts) {
  for (const text of texts) await expect(page.getByRole('main')).toContainText(text);
}

test('demo-search', async ({ page }) => {
  await page.goto('/');
  await expect(page).toHaveTitle(/Welcome/);
  await page.locator('#q').fill('green');
  await page.locator('#q').press('Enter');
  await expect(page).toHaveURL('/search.html?q=green');
  await shows(page, 'Fraza: green', 'Teas found: 2');
  await expect(link(page, 'Sencha')).toBeVisible();
  await expect(link(page, 'Gunpowder')).toBeVisible();
  await expect(page.getByText('Assam')).toBeHidden();
  await page.locator('#q').fill('żółta & <b>');
  await page.locator('#q').press('Enter');
  await shows(page, 'Fraza: żółta & <b>', 'Teas found: 0');
});

test('demo-data', async ({ page }) => {
  await page.goto('/invoice.html?reset');
  await shows(page, 'Unpaid');
  const reference = await page.locator('#reference').innerText();
  expect(reference).toContain('RF');
  const amount = await page.locator('#amount').innerText();
  expect(amount).toBe('148.50');
  await link(page, 'Match a transfer').click();
  await expect(page).toHaveURL('/payment.html');
  await page.getByLabel('Reference').fill(reference);
  await page.getByLabel('Amount').fill(amount);
  await page.getByLabel('Amount').press('Enter');
  await expect(page).toHaveURL('/invoice.html');
  await shows(page, 'Settled');
  await expect(page.locator('#reference')).toHaveText(reference);
});

test('demo-complex', async ({ page }) => {
  await page.goto('/shop.html?reset');
  await expect(page).toHaveTitle(/Shop/);
  await page.getByLabel('Packets of Sencha').fill('3');
  await button(page, 'Add Sencha').click();
  await expect(page).toHaveURL('/basket.html');
  await shows(page, 'Total: €36.00');
  await page.goBack();
  await expect(page).toHaveURL('/shop.html');
  await button(page, 'Add Rooibos').click();
  await shows(page, 'Total: €42.00');
  await link(page, 'Choose delivery').click();
  await expect(page).toHaveURL('/delivery.html');
  await page.getByLabel('Recipient').fill('Zoë Okafor');
  await page.getByLabel('Country').selectOption('Ghana');
  await page.getByRole('radio', { name: 'Express' }).check();
  await button(page, 'Finish').click();
  await shows(page, 'Orders on record: 1.', 'Express to Zoë Okafor, Ghana', '3 × Sencha', '1 × Rooibos', 'Total: €47.00');
  await link(page, 'Basket').click();
  await shows(page, 'Nothing yet');
});

test('demo-form', async ({ page }) => {
  await page.goto('/forms.html?reset');
  await expect(page).toHaveTitle(/Contact/);
  await button(page, 'Save').click();
  await shows(page, 'Name is required', 'E-mail is required', 'Messages on record: 0.');
  await page.getByLabel('Name').fill('Ada Nowak');
  await page.getByLabel('E-mail').fill('ada.example.com');
  await page.getByLabel('Message').fill('Dzień dobry');
  await button(page, 'Save').click();
  await shows(page, 'That is not an e-mail address', 'Messages on record: 0.');
  await expect(page.getByText('is required')).toBeHidden();
  await page.getByLabel('E-mail').fill('ada@example.com');
  await page.getByLabel('Newsletter').check();
  await button(page, 'Save').click();
  await shows(page, 'Messages on record: 1.', 'Ada Nowak, ada@example.com, with the newsletter: Dzień dobry');
});

test('demo-table', async ({ page }) => {
  await page.goto('/table.html?reset');
  await shows(page, 'Kofi Mensah');
  await page.getByLabel('Filter').fill('nowak');
  await shows(page, 'S-101', 'S-103');
  await expect(page.getByText('Kofi Mensah')).toBeHidden();
  await page.getByLabel('Filter').clear();
  await shows(page, 'Kofi Mensah');
  await button(page, 'Amount').click();
  await expect(page.locator('#rows tr:first-child td:first-child')).toHaveText('S-103');
  await expect(page.locator('#rows tr:last-child td:first-child')).toHaveText('S-104');
  await button(page, 'Stop S-102').click();
  await expect(page.getByRole('dialog', { name: 'Stop shipment S-102?' })).toBeVisible();
  await expect(button(page, 'Stop S-103').click({ timeout: 100 })).rejects.toThrow();
  await button(page, 'No, keep it').click();
  await expect(page.getByText('Stop shipment')).toBeHidden();
  await shows(page, 'Stopped on record: none.');
  await button(page, 'Stop S-105').click();
  await expect(page.getByRole('dialog', { name: 'Stop shipment S-105?' })).toBeVisible();
  await button(page, 'Yes, stop it').click();
  await shows(page, 'Stopped on record: S-105.');
  await expect(button(page, 'Stop S-105')).toBeHidden();
});

test('demo-files', async ({ page }) => {
  const sha256 = '55f82bc77fabf89cec9a8946770045890f5cc6680cf239917dfacea1aa6f9d82';
  await page.goto('/files.html?reset');
  await expect(page).toHaveTitle(/Files/);
  const [download, answer] = await Promise.all([page.waitForEvent('download'), page.waitForResponse('/report.txt'), link(page, 'March report').click()]);
  const buffer = await readFile(await download.path());
  expect(download.suggestedFilename()).toBe('report.txt');
  expect(answer.headers()['content-type']).toContain('text/plain');
  expect(buffer).toHaveLength(88);
  expect(createHash('sha256').update(buffer).digest('hex')).toBe(sha256);
  const missing = await page.request.get(await link(page, 'April report').getAttribute('href'));
  expect(missing.status()).toBe(404);
  const attachment = page.getByLabel('Attachment');
  await attachment.setInputFiles({ name: 'report.png', mimeType: 'image/png', buffer });
  await shows(page, 'Attached: report.png (image/png)');
  await button(page, 'Save').click();
  await shows(page, 'Only text files are accepted', 'Files on record: 0.');
  await attachment.setInputFiles([]);
  await shows(page, 'Nothing is attached');
  await button(page, 'Save').click();
  await shows(page, 'Choose a file first');
  await attachment.setInputFiles({ name: 'report.txt', mimeType: 'text/plain', buffer });
  await shows(page, 'Attached: report.txt (text/plain)');
  await button(page, 'Save').click();
  await shows(page, 'Saved');
  await page.reload();
  await shows(page, 'Files on record: 1.', `report.txt, 88 bytes, SHA-256 ${sha256}`);
});

test('demo-tabs', async ({ context, page: first }) => {
  async function keep(page, note) {
    await page.getByLabel('Note').fill(note);
    await page.getByLabel('Note').press('Enter');
    await shows(page, `Kept here: ${note}.`);
  }
  await first.goto('/notes.html');
  await shows(first, 'Kept here: nothing.');
  await keep(first, 'sencha');
  const field = await first.getByLabel('Note').elementHandle();
  const second = await context.newPage();
  await second.goto(await link(first, 'Another copy').getAttribute('href'));
  await shows(second, 'Kept here: nothing.');
  await expect(second.evaluate((input) => { input.value = 'astray'; }, field)).rejects.toThrow();
  await keep(second, 'assam');
  await first.reload();
  await shows(first, 'Kept here: sencha.');
  await first.close();
  await expect(button(first, 'Keep').click()).rejects.toThrow(/closed/);
  expect(context.pages()).not.toContain(first);
  await shows(second, 'Kept here: assam.');
});

test('demo-auth', async ({ page }) => {
  async function answers(status, path, target) {
    const [response] = await Promise.all([page.waitForResponse(path), target.click()]);
    expect(response.status()).toBe(status);
  }
  await page.goto('/login.html?reset');
  await expect(page).toHaveTitle(/Sign in/);
  await page.getByLabel('User').fill('ada');
  await page.getByLabel('Password').fill('wrong-demo-password');
  await answers(401, '/login.html', button(page, 'Sign in'));
  await shows(page, 'Wrong user or password');
  await page.getByLabel('Password').fill('limbic-demo-only');
  await button(page, 'Sign in').click();
  await shows(page, 'Signed in as ada');
  await page.reload();
  await shows(page, 'Signed in as ada');
  await answers(403, '/admin.html', link(page, 'Staff area'));
  await shows(page, 'Only staff may see this page');
  await link(page, 'Account').click();
  await shows(page, 'Signed in as ada');
  await button(page, 'Let an hour pass').click();
  await shows(page, 'An hour has passed');
  expect((await page.reload()).status()).toBe(401);
  await shows(page, 'Your session has expired');
  await page.getByLabel('User').fill('ada');
  await page.getByLabel('Password').fill('limbic-demo-only');
  await button(page, 'Sign in').click();
  await shows(page, 'Signed in as ada');
  await button(page, 'Sign out').click();
  await shows(page, 'You have signed out');
  await answers(401, '/account.html', link(page, 'Account'));
  await shows(page, 'Sign in to see this page');
});
