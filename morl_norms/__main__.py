from morl_norms.cli import main

main(prog_name="morl-norms")
