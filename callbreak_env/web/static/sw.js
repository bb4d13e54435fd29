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
const ADDRESSES = new Set(RELEASE.files.map(address));

async function install() {
  const cache = worker.registration.active ? "reload" : "no-cache"; // a first visit has just fetched them
  const requests = [...ADDRESSES].map((url) => new Request(url, { cache }));
  await (await caches.open(CACHE)).addAll(requests); // all or nothing: a failure leaves the old release
  await worker.skipWaiting();
}

async function activate() {
  const stale = (await caches.keys()).filter((name) => name.startsWith(FAMILY) && name !== CACHE);
  await Promise.all(stale.map((name) => caches.delete(name)));
  await worker.clients.claim();
}

worker.addEventListener("install", (event) => event.waitUntil(install()));
worker.addEventListener("activate", (event) => event.waitUntil(activate()));
worker.addEventListener("fetch", (event) => {
  const url = address(event.request.url);
  if (event.request.method !== "GET" || !ADDRESSES.has(url)) return;
  event.respondWith(caches.match(url, { cacheName: CACHE }).then((kept) => kept ?? fetch(event.request)));
});
