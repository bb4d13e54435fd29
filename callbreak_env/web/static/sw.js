// Keeps one whole release of the game for offline play. site.py puts RELEASE in front of this file.

const worker = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));
const HOME = worker.registration.scope;
const FAMILY = `callbreak ${HOME} `; // other copies of the game may live on this host
const CACHE = FAMILY + RELEASE.id;

/** Many hosts redirect index.html to its folder. @param {string} path */
function address(path) {
  const { origin, pathname } = new URL(path, HOME);
  return origin + pathname.replace(/\/index\.html$/, "/");
}
const HASHES = new Map(Object.entries(RELEASE.files).map(([path, hash]) => [address(path), hash]));

/** All or nothing: one file that is missing, or unlike its hash, leaves the old release. @param {RequestCache} cache */
async function copy(cache) {
  const requests = [...HASHES].map(([url, integrity]) => new Request(url, { cache, integrity }));
  await (await caches.open(CACHE)).addAll(requests);
}

/** The browser or the player may clear the cache, or a part of it, and leave the worker. */
async function makeWhole() {
  if ((await (await caches.open(CACHE)).keys()).length === HASHES.size) return;
  await copy("no-cache").catch(() => copy("reload")); // a host may say "not modified" of a file that was
}

async function install() {
  await makeWhole();
  await worker.skipWaiting();
}

async function activate() {
  const stale = (await caches.keys()).filter((name) => name.startsWith(FAMILY) && name !== CACHE);
  await Promise.all(stale.map((name) => caches.delete(name)));
  await worker.clients.claim();
}

worker.addEventListener("install", (event) => event.waitUntil(install()));
worker.addEventListener("activate", (event) => event.waitUntil(activate()));
worker.addEventListener("message", (event) => event.waitUntil(makeWhole().catch(() => {}))); // a page will ask again
worker.addEventListener("fetch", (event) => {
  const url = address(event.request.url);
  if (event.request.method !== "GET" || !HASHES.has(url)) return;
  event.respondWith(caches.match(url, { cacheName: CACHE }).then((kept) => kept ?? fetch(event.request)));
});
