// Prints a line of JSON for one seat of each record's first round: the coach's review, its hints and, if asked,
// what it would say of each card against each other one in the later tricks.
// Usage: node coach.js SITE < JOBS, where each line of JOBS is [record, seat, names, everyPair].

import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const site = process.argv[2];
const engine = (name) => import(pathToFileURL(`${site}/engine/${name}.js`));
const { hint, reviewRound } = await engine("coach");
const { Match } = await engine("match");
const { Network } = await engine("network");
const { compare } = await engine("playouts");
const { cardHint } = await engine("reasons");
const network = new Network(new Uint8Array(readFileSync(`${site}/weights.safetensors`)).buffer);

async function* everyPairAt(view, names) {
  const cards = view.tricksLeft > 9 ? [] : view.distinctActions();
  for (const [n, first] of cards.entries()) {
    for (const second of cards.slice(0, n)) {
      const found = await compare(view, [first, second]);
      const turned = { ...found, advised: found.other, other: found.advised, gain: -found.gain };
      for (const one of [found, turned]) {
        yield {
          step: view.step,
          action: one.advised.action,
          other: one.other.action,
          reason: cardHint(view, names, one),
        };
      }
    }
  }
}

for (const line of readFileSync(0, "utf8").trim().split("\n")) {
  const [record, seat, names, everyPair] = JSON.parse(line);
  const [round] = Match.fromRecord(record).rounds;
  const [hints, pairs] = [[], []];
  for (const table of round.tables.slice(0, round.actions.length).filter(({ turn }) => turn === seat)) {
    hints.push({ step: table.step, ...(await hint(network, table, names)) });
    if (everyPair) for await (const pair of everyPairAt(table.view(), names)) pairs.push(pair);
  }
  console.log(JSON.stringify({ mistakes: await reviewRound(network, round, seat, names), hints, pairs }));
}
