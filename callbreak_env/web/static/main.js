// Starts the game: loads the weights and the save, and joins the screens to one another.

import { CurrentMatch } from "./current.js";
import { warmNetwork } from "./engine/bots.js";
import { Coach } from "./engine/coach.js";
import { Rollout } from "./engine/rollout.js";
import { NAMES } from "./engine/words.js";
import { Game } from "./game.js";
import { isServed, servedLevel, shortLevelName } from "./opponents.js";
import { practise, practising } from "./practice.js";
import { freshSave, load, onOtherTabSave, store } from "./storage.js";
import { byId, notify, tell, withdraw } from "./view/dom.js";
import { showHowToPlay } from "./view/house-rules.js";
import { LESSONS } from "./view/lessons.js";
import { bindMenu, drawMenu } from "./view/menu.js";
import { Progress } from "./view/progress.js";
import { Replay } from "./view/replay.js";
import { Review, Reviews } from "./view/review.js";
import { close, guardPresses, open, prepareScreens, show, tableInSight } from "./view/screens.js";
import { bindSettings } from "./view/settings.js";

const ASK_EVERY = 2000; // milliseconds

async function loadCoach() {
  try {
    const files = await Promise.all([fetch("weights.safetensors"), fetch("rollout.safetensors")]);
    const [policy, rollout] = await Promise.all(files.map((file) => file.arrayBuffer()));
    return new Coach(warmNetwork(policy), new Rollout(rollout), NAMES);
  } catch {
    notify(
      "No hints",
      "The hard bot could not be loaded, so the normal one stands in and there are no hints. Reload to try again.",
    );
    return null;
  }
}

const [coach, servedAtFirst] = await Promise.all([loadCoach(), servedLevel()]);
const saved = load();
const save = saved ?? freshSave();
const game = new Game(save, coach);
const replay = new Replay(coach?.network ?? null);
const review = coach && new Review(new Reviews(coach), replay, tryAgain);
const current = new CurrentMatch(save, game, review);
const progress = new Progress(replay, review);

/** @type {ConstructorParameters<typeof Review>[2]} */
function tryAgain(match, level, table) {
  const fromProgress = byId("game").hidden;
  practise(game, match, level, table, () => {
    if (fromProgress) {
      showMenu();
      progress.open();
    } else current.resume();
    open("review");
  });
}

function showMenu() {
  drawMenu(save);
  show("home");
  byId(save.match ? "resume" : "start").focus();
  servedLevel().then(offer);
}

/** A bot that is newly served plays the next match. @param {string | null | undefined} served */
function offer(served) {
  const { settings, match, level } = save;
  if (served === undefined || served === settings.served) return;
  settings.level = served ?? (isServed(settings.level) ? "hard" : settings.level);
  settings.served = served;
  drawMenu(save);
  withdraw("New bot");
  if (!served || served === level || !match || match.over || !byId("home").hidden) return;
  const name = shortLevelName(served);
  tell("New bot", `The server offers “${name}” for a new match. A match that has begun keeps its opponents.`);
}

/** @param {Partial<typeof save.settings>} settings */
function change(settings) {
  Object.assign(save.settings, settings);
  store(save);
  drawMenu(save);
}

prepareScreens();
guardPresses();
bindMenu(change);
byId("beginner").onclick = () => {
  change({ level: save.settings.served ?? "easy", lessons: LESSONS });
  current.start();
};
byId("player").onclick = () => {
  change({});
  showMenu();
};
byId("open-menu").onclick = showMenu;
byId("resume").onclick = () => current.resume();
for (const id of ["start", "settings-start"]) byId(id).onclick = () => current.askToStart(byId(id));
byId("open-settings").onclick = bindSettings(save, change);
byId("open-rules").onclick = () =>
  showHowToPlay(save.match && !save.match.over ? save.match.rules : save.settings.rules);
byId("open-progress").onclick = () => progress.open();
byId("open-replay").onclick = () => open("replay");
onOtherTabSave((other) => {
  Object.assign(save, other);
  drawMenu(save);
  if (practising() || !byId("home").hidden) return;
  close("sheet");
  current.resume({ following: true });
});
offer(servedAtFirst);
setInterval(() => document.hidden || tableInSight() || servedLevel().then(offer), ASK_EVERY);
drawMenu(save);
if (saved) current.resume();
else show("welcome");
