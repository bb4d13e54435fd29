from callbreak_env.observations.vector import advance, observe_all, observe_one

__all__ = ["advance", "observe_all", "observe_one"]
