// Prints a line of JSON for one seat of each record's first round: the coach's review, its hints, and the
// reason that it would give for each card, alone and against each other one.
// Usage: node coach.js SITE < JOBS, where each line of JOBS is [record, seat, names].

import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const site = process.argv[2];
const engine = (name) => import(pathToFileURL(`${site}/engine/${name}.js`));
const { hint, reviewRound } = await engine("coach");
const { Match } = await engine("match");
const { cardReason } = await engine("reasons");
const { Network } = await engine("network");
const network = new Network(new Uint8Array(readFileSync(`${site}/weights.safetensors`)).buffer);

function comparisons(table, names) {
  const cards = table.step < 4 ? [] : table.distinctActions();
  const pairs = cards.flatMap((card) => cards.map((other) => (other === card ? [card] : [card, other])));
  return pairs.map((pair) => [table.step, cardReason(table, names, ...pair), ...pair]);
}

for (const line of readFileSync(0, "utf8").trim().split("\n")) {
  const [record, seat, names] = JSON.parse(line);
  const [round] = Match.fromRecord(record).rounds;
  const asked = round.tables.slice(0, round.actions.length).filter((table) => table.turn === seat);
  const hints = asked.map((table) => ({ step: table.step, ...hint(network, table, names) }));
  const compared = asked.flatMap((table) => comparisons(table, names));
  console.log(JSON.stringify({ mistakes: await reviewRound(network, round, seat, names), hints, compared }));
}
