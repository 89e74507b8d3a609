"""highway-env's fast road, with what traffic norms speak of in ``info``. Importing it registers the road."""

from typing import Any

import gymnasium as gym
import numpy as np

try:
    from highway_env.envs.common.observation import ObservationType
    from highway_env.envs.highway_env import HighwayEnvFast
except ImportError as error:
    raise ImportError('this example needs the extra "highway": pip install ".[highway]"') from error

_SIGHT = 100.0


def _nearest(env: Any, side: int, ahead: bool) -> tuple[float, float]:
    """The gap in metres to the nearest car, ``side`` lanes to the right, and how much faster that car is."""
    me, lane = env.vehicle, env.vehicle.lane_index[2] + side
    if not 0 <= lane < env.config["lanes_count"]:
        return 0.0, 0.0
    cars = [
        (max(abs(offset) - me.LENGTH, 0.0), car.speed - me.speed)
        for car in env.road.vehicles
        if car is not me and car.lane_index[2] == lane
        if ((offset := car.position[0] - me.position[0]) >= 0) == ahead
    ]
    return min([*cars, (_SIGHT, 0.0)])


class _Gaps(ObservationType):
    """The car's own motion, and ``_nearest`` ahead and behind in three lanes.

    The simulator's own table of vehicles takes as long to make as the step itself.
    """

    def space(self) -> gym.spaces.Box:
        low, high = [15, 20, -2, -0.3, *[0, -15] * 6], [35, 30, 10, 0.3, *[1, 15] * 6]
        return gym.spaces.Box(np.array(low, np.float32), np.array(high, np.float32))

    def observe(self) -> Any:
        me = self.env.vehicle
        gaps = np.array([_nearest(self.env, side, ahead) for side in (-1, 0, 1) for ahead in (True, False)])
        gaps[:, 0] = np.exp(-gaps[:, 0] / 25)  # a metre matters most where the gap is short
        seen = np.array([me.speed, me.target_speed, me.position[1], me.heading, *np.ravel(gaps)], np.float32)
        return seen.clip(self.env.observation_space.low, self.env.observation_space.high)


class Motorway(HighwayEnvFast):
    """Three lanes and 20 steps of a second. A step pays from 0.5 at 20 m/s to 1 at 30 m/s, and a crash 0."""

    action_names = ("left", "idle", "right", "faster", "slower")

    @classmethod
    def default_config(cls) -> dict[str, Any]:
        rewards = {"collision_reward": -1, "high_speed_reward": 1, "right_lane_reward": 0}
        return super().default_config() | rewards | {"vehicles_count": 6, "duration": 20}

    def define_spaces(self) -> None:
        super().define_spaces()
        self.observation_type = _Gaps(self)
        self.observation_space = self.observation_type.space()

    def _info(self, obs: Any, action: Any = None) -> dict[str, Any]:
        me = self.vehicle
        return {
            "speed": me.speed,
            "crashed": me.crashed,
            "seconds_ahead": _nearest(self, 0, True)[0] / max(me.speed, 1.0),
            "lanes_to_the_right": self.config["lanes_count"] - 1 - me.lane_index[2],
            "right_ahead": _nearest(self, 1, True)[0],
            "right_behind": _nearest(self, 1, False)[0],
        }


gym.register("morl_norms/Motorway-v0", f"{__name__}:Motorway")
