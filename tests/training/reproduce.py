"""Computes what `vectors.json` lists. It runs natively and in Pyodide, so it uses no pytest."""

from stability.model.parameters import Parameters, initial_weights
from stability.model.random import uniforms
from stability.training.corpus import alice
from stability.training.plan import BadBatch, Plan
from stability.training.settings import Settings
from stability.training.text import decode
from stability.training.timeline import Timeline


def momentum(**guards):
    settings = Settings(optimizer="momentum", lr=0.5, schedule="constant", steps=64, **guards)
    return Plan(settings, (BadBatch(60),))


PLANS = {
    "adamw, lr 0.01, cosine, clip 1": Plan(Settings(steps=64)),
    "adamw, lr 0.1, cosine, clip 1, qk-norm": Plan(Settings(steps=64, lr=0.1, qk_norm=True)),
    "adamw, lr 0.01, cosine, clip 1, z-loss 1e-3": Plan(Settings(steps=64, z_loss=1e-3)),
    "momentum, lr 0.5, constant, no clip, bad batch at step 60": momentum(clip=0),
    "momentum, lr 0.5, constant, clip 1, bad batch at step 60": momentum(clip=1),
    "momentum, lr 0.5, constant, no clip, skip, bad batch at step 60": momentum(clip=0, skip=True),
}


def measure(plan):
    timeline = Timeline(plan)
    while not timeline.run.finished:
        timeline.advance()
    logs = timeline.history
    return {
        **{
            name: {str(step): logs[name][step] for step in (0, 1, 10, 60, 63)}
            for name in ("train_loss", "grad_norm")
        },
        "skipped": timeline.skipped(),
        "probe": {str(step): timeline.probes[step]._asdict() for step in (0, 64)},
    }


def reproduce():
    embedding = Parameters(initial_weights()).named["embedding"].value
    return {
        "first_uniforms_seed_42": uniforms(42, 0, 4).tolist(),
        "embedding_row_0_first_4": embedding[0, :4].tolist(),
        "first_windows_seed_1": [decode(window) for window in alice().batch(1, 0)[:4]],
        "second_probe_window": decode(alice().probe_windows()[1]),
        "runs": {name: measure(plan) for name, plan in PLANS.items()},
    }
