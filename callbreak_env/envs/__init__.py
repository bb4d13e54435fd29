"""The environments, and their ids. Entry points are named, not imported, so registering costs nothing."""

import gymnasium
import pettingzoo

SETTINGS_THAT_LEARN = {"observation": "options", "reward": "margin", "episode": "auto"}
GYMNASIUM_IDS = {"CallBreak-v0": {}, "CallBreakOptions-v0": SETTINGS_THAT_LEARN}
PETTINGZOO_ID = "callbreak_env/callbreak-v0"


def register() -> None:
    """Enter the envs in Gymnasium's and PettingZoo's registries, unless they are there."""
    for name, settings in GYMNASIUM_IDS.items():
        if name not in gymnasium.registry:
            gymnasium.register(
                name,
                entry_point="callbreak_env.envs.single:CallBreakEnv",
                vector_entry_point="callbreak_env.envs.vector:CallBreakVectorEnv",
                kwargs=dict(settings),
            )
    # PettingZoo has had a registry since 1.27.
    if hasattr(pettingzoo, "register") and PETTINGZOO_ID not in pettingzoo.aec_registry:
        pettingzoo.register("aec", PETTINGZOO_ID, entry_point="callbreak_env.envs.aec:env")
