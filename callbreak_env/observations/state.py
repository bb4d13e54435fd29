from callbreak_env.observations.vector import STATE, state_bounds, write_states

__all__ = ["STATE", "state_bounds", "write_states"]
