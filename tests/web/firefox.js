// Visits the game in Firefox, which Playwright can drive only in a build of its own.
// It reads a job as JSON, plays a match through a reload, and prints what it saw. See test_firefox.py.

import { text } from "node:stream/consumers";
import puppeteer from "puppeteer-core";

const { firefox, profile, url, script, key, installed, yourMove, steps } = JSON.parse(await text(process.stdin));
const browser = await puppeteer.launch({
  browser: "firefox",
  executablePath: firefox,
  userDataDir: profile,
  extraPrefsFirefox: { "network.dns.disabled": true, "ui.prefersReducedMotion": 1 },
  defaultViewport: { width: 360, height: 640 },
  timeout: 120_000,
});
const page = await browser.newPage();
const seen = { errors: [] };

const texts = (selector) => page.$$eval(selector, (all) => all.map((one) => one.ariaLabel ?? one.textContent));
const savedMatch = () => page.evaluate((key) => JSON.parse(localStorage.getItem(key)).match, key);
const click = async (selector, offset) => (await page.waitForSelector(selector, { visible: true })).click({ offset });

/** Make your next move, and say whether the match goes on. */
async function move() {
  const duty = await (await page.waitForSelector(yourMove)).evaluate(({ id, className }) => id + className);
  if (duty === "sheetfinal") return false;
  if (duty === "call") await page.keyboard.type("2\n");
  else if (duty === "sheet") await click("#next");
  else await click("#hand .playable", { x: 12, y: 14 });
  return true;
}

async function position() {
  await page.waitForSelector(yourMove);
  return { match: await savedMatch(), cards: await texts("#trick .card, #hand button") };
}

const STEPS = {
  async start() {
    await click("#player");
    await click("#start");
    for (let moves = 0; moves < 4; moves++) await move();
    seen.before = await position();
    await page.waitForFunction(`(${installed})()`);
  },
  async reload() {
    await page.reload();
    seen.after = await position();
  },
  async finish() {
    seen.resumed = await position();
    while (await move());
    seen.match = await savedMatch();
    seen.totals = await texts("#sheet tfoot td");
    await click("#open-review");
    await page.waitForSelector("#mistakes li, #review-verdict::-p-text(None of your)");
    await page.evaluate(() => history.back());
    await page.waitForSelector("#sheet[open]:not(.under)");
  },
};

try {
  page.setDefaultTimeout(120_000);
  page.on("pageerror", (error) => seen.errors.push(error.message));
  await page.evaluateOnNewDocument(script);
  await page.goto(url);
  for (const step of steps) await STEPS[step]();
  console.log(JSON.stringify({ ...seen, notices: await texts(".notice") }));
} finally {
  await browser.close();
}
