// Prints a line of JSON for one seat in one round of each record: the coach's review, its hints and, with
// `pairsFrom` tricks left or fewer, what it would say of each card against each other one.
// Steps count from the match's start.
// Usage: node coach.js SITE < JOBS, where each line of JOBS is [record, round, seat, level, names, pairsFrom].

import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const site = process.argv[2];
const engine = (name) => import(pathToFileURL(`${site}/engine/${name}.js`));
const file = (name) => new Uint8Array(readFileSync(`${site}/${name}.safetensors`)).buffer;
const { Coach } = await engine("coach");
const { Match } = await engine("match");
const { Network } = await engine("network");
const { cardHint } = await engine("reasons");
const { Rollout } = await engine("rollout");
const [network, rollout] = [new Network(file("weights")), new Rollout(file("rollout"))];

async function everyPairIn(judgement, names) {
  const [{ view }, pairs] = [judgement, []];
  const cards = view.distinctActions();
  for (const action of cards) {
    judgement.best = action;
    for (const other of cards.filter((card) => card !== action)) {
      pairs.push({ step: view.step, action, other, reason: cardHint(view, names, await judgement.compare(other)) });
    }
  }
  return pairs;
}

for (const line of readFileSync(0, "utf8").trim().split("\n")) {
  const [record, number, seat, level, names, pairsFrom] = JSON.parse(line);
  const [round, coach] = [Match.fromRecord(record).rounds[number], new Coach(network, rollout, names)];
  const tables = round.tables.filter(({ turn, over }) => turn === seat && !over);
  const [mistakes, hints, pairs] = [await coach.review(round, seat, level), [], []];
  for (const table of tables) hints.push({ step: table.step, ...(await coach.hint(table, level)) });
  for (const table of tables.filter(({ tricksLeft }) => tricksLeft <= pairsFrom))
    pairs.push(...(await everyPairIn(await coach.judge(table, level), names)));
  for (const said of [...mistakes, ...hints, ...pairs]) said.step += 56 * number;
  console.log(JSON.stringify({ mistakes, hints, pairs }));
}
