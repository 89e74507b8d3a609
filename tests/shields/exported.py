"""Running an exported file beside the original."""

import morl_norms


def compare(problem, original, exported, step, steps=400):
    """Before each step, ``step(mask)`` compares them and gives the action to take."""
    product, followers = morl_norms.make(problem), (original, exported)
    own_step, over, last = product.env.step, True, []
    product.env.step = lambda action: last.append(own_step(action)) or last[-1]
    for number in range(steps):
        if over:
            product.reset(seed=number)
            for each in followers:
                each.reset(product.episode.observation, product.episode.info)
        action = step(product.action_masks() if problem.observer.n_actions else None)
        over = any(product.step(action)[2:4]) or product.episode.steps == 60
        observation, reward, terminated, truncated, info = last.pop()
        for each in followers:
            each.observe(action, observation, reward, terminated, info, truncated)
