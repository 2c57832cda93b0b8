"""Store a graph of the digits in digits.db, reopen it, extend it and query it. It needs the extra `cypher`."""

from sklearn.datasets import load_digits

import graphmanifold as gm

pixels, digit = load_digits(return_X_y=True)
graph = gm.NeighborhoodGraph(pixels[:1500], gm.KNN(10), properties={"digit": digit[:1500]})
graph.save("digits.db", overwrite=True)
print("Saved", graph)

with gm.NeighborhoodGraph.open("digits.db") as graph, graph.transaction():
    graph.insert(pixels[1500:], {"digit": digit[1500:]})
    graph.set_properties({"isomap": gm.Isomap().fit_transform(graph)})

with gm.NeighborhoodGraph.open("digits.db", read_only=True) as graph:
    print("Reopened", graph, "with the properties", list(graph.properties))
    print("The eights alone:", graph.subgraph(graph.select({"digit": 8})))
    print("The digits that most often have another as a neighbour:")
    confusions = """
        MATCH (a:Point)-[:NEIGHBOR]->(b:Point) WHERE a.digit <> b.digit
        RETURN a.digit AS digit, b.digit AS neighbour, count(*) AS arcs
        ORDER BY arcs DESC, digit, neighbour LIMIT $most
    """
    print(graph.query(confusions, {"most": 5}).to_string(index=False))
