from morl_norms.cli import run

run()
