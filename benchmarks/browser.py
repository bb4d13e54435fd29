"""The browser game's weight and speed: the bytes of a first visit, and the time of a hard move.

Needs Playwright, and `chromium` on PATH. Run: python benchmarks/browser.py [--bot CHECKPOINT]
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from callbreak_env.web import site_files

sys.path.append(str(Path(__file__).parents[1] / "tests" / "web"))
from browsing import CHROMIUM_FLAGS, INSTALLED, Host, write_site

# The milliseconds of every move in one match, with the network loaded as the game loads it.
MATCH = """async (level) => {
    const names = ["bots", "cards", "constants", "match", "table", "warm"];
    const modules = await Promise.all(names.map((name) => import(`./engine/${name}.js`)));
    const engine = Object.assign({}, ...modules);
    const network = engine.warmNetwork(await (await fetch("weights.safetensors")).arrayBuffer());
    const match = new engine.Match(engine.PRESETS.standard, 0, [], engine.shuffledHands());
    const times = [];
    while (!match.over) {
        if (match.table.step === engine.STEPS) match.deal(engine.shuffledHands());
        await new Promise((resolve) => setTimeout(resolve));
        const start = performance.now();
        if (level === "hard") match.step(engine.neuralAction(network, match.table, 0));
        else match.step(engine.ruleAction(level, match.table, 0));
        times.push(performance.now() - start);
    }
    return times;
}"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bot", default="hard")
    files = site_files(parser.parse_args().bot)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        write_site(Path(folder), files)
        host = Host(folder)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS)
        page = browser.new_page()
        page.goto(host.url)
        page.wait_for_function(INSTALLED)
        weights = len(files["weights.safetensors"])
        print(f"First visit, uncompressed: {sum(host.sent) / 1e6:.2f} MB; weights {weights / 1e6:.2f} MB")

        page.context.new_cdp_session(page).send("Emulation.setCPUThrottlingRate", {"rate": 4})
        times = {level: np.array(page.evaluate(MATCH, level)) for level in ("hard", "normal")}
        for level, ms in times.items():
            print(
                f"A {level} move, CPU throttled 4 times: mean {ms.mean():.2f} ms, slowest {ms.max():.1f} ms "
                f"of {len(ms)}; {ms.mean() / times['normal'].mean():.1f} times normal's mean"
            )
        host.stop()


if __name__ == "__main__":
    main()
