"""Build a graph of scikit-learn's digits, draw it from UMAP's look to t-SNE's, and save that as quickstart.png."""

from matplotlib.figure import Figure
from sklearn.datasets import load_digits
from sklearn.neighbors import KNeighborsClassifier

import graphmanifold as gm

print("Building a graph of the digits.", flush=True)
pixels, digit = load_digits(return_X_y=True)
graph = gm.NeighborhoodGraph(pixels, properties={"digit": digit})
print(graph)
print("The neighbours of the first 0 are the digits", digit[graph.rows(graph.neighbors(0))[:10]])

figure = Figure(figsize=(12, 4), layout="constrained")
looks = {"repulsion=0, as UMAP": 0, "The default, repulsion=0.4": 0.4, "repulsion=1, as t-SNE": 1}
for panel, (title, repulsion) in zip(figure.subplots(1, 3), looks.items(), strict=True):
    picture = gm.NeighborEmbedding(repulsion=repulsion).fit_transform(graph)
    accuracy = KNeighborsClassifier().fit(picture[::2], digit[::2]).score(picture[1::2], digit[1::2])
    print(f"{title}: a digit's neighbours in the picture name it with accuracy {accuracy:.3f}")
    dots = panel.scatter(*picture.T, c=graph.properties["digit"], cmap="tab10", s=5)
    panel.set(title=title, xticks=[], yticks=[])
figure.legend(*dots.legend_elements(), title="Digit", loc="outside right center")
figure.savefig("quickstart.png", dpi=100)
print("Saved quickstart.png")
