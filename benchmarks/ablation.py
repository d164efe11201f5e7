"""How much of the look-ahead network's river-run policy is that layer's work."""

from tempfile import TemporaryDirectory

import parqour
from parqour.agents.dqn.policy import NetworkPolicy

if __name__ == "__main__":
    for seed in range(3):
        with TemporaryDirectory() as out:
            run = parqour.train(
                "river-run", network="lookahead", seed=seed, out=out, pictures=False
            )
            # A share of 0 takes the convolutions and the dense head out of Q.
            settings = run.settings.model_copy(update={"head_share": 0.0})
            alone = NetworkPolicy(run.kind, settings, run.agent().weights, None)
            for name, grade in (("whole", run.grade), ("alone", parqour.grade(run.world, alone))):
                print(
                    f"seed {seed}, {name}: {grade.finish_rate:.1%} finished, "
                    f"{grade.optimal_rate:.1%} optimal, regret {grade.regret:.3g}",
                    flush=True,
                )
