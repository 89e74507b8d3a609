"""The environments that come with morl-norms. Importing this package registers them with Gymnasium."""

from gymnasium import register

register("morl_norms/Merchant-v0", "morl_norms_envs.merchant.env:Merchant")
