import { defineConfig } from '@playwright/test';

// Playwright's defaults, which record no trace, video or screenshot and retry nothing.
export default defineConfig({
  testMatch: 'demo.spec.mjs',
  fullyParallel: true,
  use: { baseURL: process.env.BASE_URL, launchOptions: { executablePath: process.env.CHROMIUM } },
});
