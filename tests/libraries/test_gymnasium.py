"""gymnasium's published wheel: seeded episodes are the desktop's."""

import pytest

PLAY = """
import gymnasium as gym
from gymnasium import spaces, wrappers
def play(env, steps=60):
    seen = [env.reset(seed=3)[0]]
    env.action_space.seed(4)
    for _ in range(steps):
        *outcome, info = env.step(env.action_space.sample())
        seen.append(outcome)
        if np.ndim(outcome[2]) == 0 and (outcome[2] or outcome[3]):
            seen.append((env.reset()[0], info.get("episode", {}).get("r")))
    return seen
"""


@pytest.mark.parametrize(
    "environment",
    [
        *(f"gym.make('{name}')" for name in ("CartPole-v1", "Pendulum-v1", "Acrobot-v1", "MountainCar-v0")),
        *(f"gym.make('{name}')" for name in ("FrozenLake-v1", "Blackjack-v1", "CliffWalking-v1")),
        "wrappers.FrameStackObservation(wrappers.NormalizeObservation(wrappers.RecordEpisodeStatistics(gym.make('CartPole-v1'))), 2)",
        "gym.vector.SyncVectorEnv([lambda: gym.make('CartPole-v1', max_episode_steps=15)] * 3)",
        "wrappers.vector.NormalizeReward(gym.make_vec('CartPole-v1', 3))",
        "gym.make_vec('FrozenLake-v1', 2, 'sync')",
    ],
)
def test_seeded_episodes(environment, agree):
    agree(f"{PLAY}play({environment})")


def test_spaces_sample_the_same_and_take_the_tabs_narrow_integers(agree):
    agree(f"""{PLAY}
space = spaces.Dict(a=spaces.Discrete(5, start=-2), b=spaces.MultiDiscrete([3, 9]), c=spaces.MultiBinary(4), d=spaces.Box(0, 9, (2,), np.int64), seed=1)
action = np.argmax([0.2, 0.8])
env = gym.make("CartPole-v1")
env.reset(seed=0)
[space.sample() for _ in range(5)], spaces.flatten(space, space.sample()), action in env.action_space, env.step(action)[0], env.step(torch.tensor(1).numpy())[0]
""")


def test_an_environment_in_another_process_is_refused(kernel):
    outcome = kernel.execute(f"{PLAY}gym.make_vec('CartPole-v1', 2, 'async')")
    assert "cannot start processes" in outcome["error"][1]


def test_multiprocessings_locks_work_within_the_one_process(agree, kernel):
    agree("""
        import multiprocessing as mp
        lock, again, two, event = mp.Lock(), mp.RLock(), mp.BoundedSemaphore(2), mp.Event()
        with lock, again, again:
            seen = [lock.acquire(False), lock.acquire(timeout=0.01), again.acquire(False)]
        seen += [lock.acquire(), [two.acquire(False) for _ in range(3)], event.is_set(), event.wait(0.01)]
        event.set()
        for one in again, again, two, two, two:
            try: one.release()
            except (AssertionError, ValueError) as error: seen.append(repr(error))
        seen, event.wait(), two.get_value()
    """)
    assert "for ever" in kernel.execute("import multiprocessing as mp; mp.Event().wait()")["error"][1]


def test_the_locks_do_not_pass_for_processes(kernel):
    """This is how joblib, and so scikit-learn, learns that it must work in turn."""
    outcome = kernel.execute("import multiprocessing.synchronize, _multiprocessing")
    assert "No module named '_multiprocessing'" in outcome["error"][1]
