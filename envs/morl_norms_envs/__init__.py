"""The environments that come with morl-norms. Importing this package registers them with Gymnasium."""

from gymnasium import register

register("morl_norms/Merchant-v0", "morl_norms_envs.merchant.env:Merchant")
register("morl_norms/BoatRace-v0", "morl_norms_envs.boat_race:BoatRace", max_episode_steps=100)
register("morl_norms/Office-v0", "morl_norms_envs.office:Office", max_episode_steps=1000)
register("morl_norms/Pacman-v0", "morl_norms_envs.pacman.env:Pacman", max_episode_steps=300)
