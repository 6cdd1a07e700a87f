"""The formulas that more than one page shows."""

FORMULAS = {
    "score": r"s_j = \frac{q_i^\top k_j}{\sqrt d}, \qquad"
    r" p_j = \frac{e^{s_j}}{\sum_{m \le i} e^{s_m}}",
    "qk-norm": r"s_j = \frac{\operatorname{LN}(q_i)^\top \operatorname{LN}(k_j)}{\sqrt d}",
    "z-loss": r"\mathcal L = \underbrace{\log Z - z_y}_{\text{cross-entropy}}"
    r" + \underbrace{c \, (\log Z)^2}_{\text{z-loss}}",
    "clip": r"g \leftarrow g \cdot \min\!\Big(1, \; \frac{c}{\lVert g \rVert + 10^{-6}}\Big)",
}


def formula(name: str) -> str:
    return f"$${FORMULAS[name]}$$"
