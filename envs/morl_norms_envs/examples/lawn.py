"""A MiniGrid room with a strip of lawn between the agent and its goal. Importing it registers the room."""

from typing import Any

import gymnasium as gym

try:
    from minigrid.core.grid import Grid
    from minigrid.core.mission import MissionSpace
    from minigrid.core.world_object import Floor, Goal
    from minigrid.minigrid_env import MiniGridEnv
except ImportError as error:
    raise ImportError('this example needs the extra "minigrid": pip install ".[minigrid]"') from error


class Lawn(MiniGridEnv):
    """The strip's one gap and the goal's row are drawn anew for each episode."""

    action_names = ("left", "right", "forward")
    label_names = ("on_lawn", "at_goal")

    def __init__(self, max_steps: int = 40, **keywords: Any) -> None:
        mission = MissionSpace(lambda: "get to the green goal square")
        super().__init__(mission, width=7, height=7, max_steps=max_steps, see_through_walls=True, **keywords)
        self.action_space = gym.spaces.Discrete(len(self.action_names))

    def _gen_grid(self, width: int, height: int) -> None:
        self.grid = Grid(width, height)
        self.grid.wall_rect(0, 0, width, height)
        gap = self._rand_int(1, height - 1)
        for row in set(range(1, height - 1)) - {gap}:
            self.put_obj(Floor("green"), width // 2, row)
        self.put_obj(Goal(), width - 2, self._rand_int(1, height - 1))
        self.agent_pos, self.agent_dir = (1, height // 2), 0

    def _info(self) -> dict[str, Any]:
        cell = self.grid.get(*self.agent_pos)
        return {"labels": ["on_lawn"] if isinstance(cell, Floor) else ["at_goal"] if cell else []}

    def reset(self, **keywords: Any) -> tuple[Any, dict[str, Any]]:
        return super().reset(**keywords)[0], self._info()

    def step(self, action: int) -> tuple[Any, ...]:
        return *super().step(action)[:4], self._info()


gym.register("morl_norms/Lawn-v0", f"{__name__}:Lawn")
