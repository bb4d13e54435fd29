import signal

import pytest

# A shell starts background jobs with Ctrl-C ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
for name in ("SIGHUP", "SIGQUIT"):  # and so it is with these, by the shell or by nohup
    if hasattr(signal, name):
        signal.signal(getattr(signal, name), signal.SIG_DFL)

# Tests that `make test` leaves to other targets, by marker: the starts of their file's and their own names.
# A test may also carry its marker itself. As a rule, one is slow if it takes three seconds of a fast core.
MARKED = {
    "kills": [
        "test_repeats.py::test_a_run_repeats_when_its_processes_are_killed",
        "test_runs.py::test_a_killed_worker_is_replaced",
    ],
    "slow": [
        "test_agilerl.py::test_the_example_learns",
        "test_architecture.py::test_mypy_refuses",
        "test_arena.py::test_a_failure_in_a_worker",
        "test_arena.py::test_a_worker_that_dies",
        "test_arena.py::test_two_workers_give_what_one_does",
        "test_commands.py::test_replay_steps_in_a_terminal",
        "test_compiler.py::test_a_damaged_cache",
        "test_compiler.py::test_an_edit_to_another_file",
        "test_compiler.py::test_no_folder_need_be_writable",
        "test_compiler.py::test_no_index_leaves_its_array",
        "test_examples.py",
        "test_install.py::test_the_installed_wheel",
        "test_install.py::test_the_manuals_examples",
        "test_install.py::test_the_readme_examples",
        "test_intervals.py::test_the_arenas_interval_covers",
        "test_kernel.py::test_they_agree_over_random_combinations",
        "test_memory.py::test_in_the_arena_across_blocks_and_workers[2]",
        "test_onnx_files.py::test_play_takes_it",
        "test_onnx_files.py::test_serve_takes_it",
        "test_openspiel.py::test_the_example_runs",
        "test_own_network.py::test_a_resume",
        "test_own_network.py::test_it_learns",
        "test_own_network.py::test_the_run_is_a_bot",
        "test_play.py::test_leaving_saves_the_match",
        "test_play.py::test_piped_input_from_windows",
        "test_players.py::test_no_move_waits_for_the_compiler",
        "test_remote.py::test_a_bot_that_dies_mid_match",
        "test_repeats.py::test_a_run_repeats_when_it_is_stopped",
        "test_rllib.py::test_the_example_learns",
        "test_round_trip.py",
        "test_runs.py::test_a_full_disk",
        "test_runs.py::test_divergence_stops",
        "test_runs.py::test_init_takes",
        "test_sb3.py::test_maskable_ppo_runs_under_subproc",
        "test_search.py::test_kiran_calls_higher",
        "test_server.py::test_hard_makes_the_same_moves",
        "test_server.py::test_schemathesis",
        "test_stopping.py::test_ctrl_c_during_start_up",
        "test_tianshou.py::test_the_example_learns",
        "test_torchrl.py::test_the_example_learns",
        "test_training.py::test_it_learns_from_random_weights",
    ],
}


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(items):
    for item in items:
        for marker, starts in MARKED.items():
            if f"{item.path.name}::{item.name}".startswith(tuple(starts)):
                item.add_marker(marker)
