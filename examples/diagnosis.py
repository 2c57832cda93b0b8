"""From a folded embedding, through the diagnosis, to a good one. Saves the picture as diagnosis.png."""

from matplotlib.figure import Figure

import graphmanifold as gm

X, truth = gm.datasets.swiss_roll(1000, noise=0.5, seed=1)
graph = gm.NeighborhoodGraph(X, gm.KNN(12))
report = gm.diagnose(graph)
print(report, end="\n\n")

u, v, _ = report.short_circuits
mended = graph.without_edges(u, v)

figure = Figure(figsize=(11, 3.6), layout="constrained")
panels = figure.subplots(1, 3, width_ratios=[1, 1, 1.3])
gm.plot.graph(graph, X[:, [0, 2]], color=truth[:, 0], edges=(u, v), ax=panels[1])
panels[1].set_title(f"2. The diagnosis: {len(u)} short circuits")
for axes, title, shown in (panels[0], "1. Isomap on KNN(12)", graph), (panels[2], "3. Isomap without them", mended):
    embedding = gm.Isomap().fit_transform(shown)
    gm.plot.graph(shown, embedding, color=truth[:, 0], ax=axes)
    axes.set_title(f"{title}: R² = {gm.datasets.score(embedding, truth):.2f}")
    print(f"{title}: R^2 = {gm.datasets.score(embedding, truth):.3f}")
for axes in panels:
    axes.set_axis_off()
figure.savefig("diagnosis.png", dpi=80)
print("Saved diagnosis.png")
