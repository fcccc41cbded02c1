# AGC-DRR on three input graphs (Gong et al., IJCAI 2022, Figure 3):
#   graphclust bench --config agcdrr-figure3 --out figure3.md
version: 1
name: agcdrr-figure3
data: [acm, dblp]
seeds: 10
metrics: [acc, nmi, ari, f1]
reference: agcdrr input_graph=adjacency
methods:
  - method: agcdrr
    grid: {input_graph: [adjacency, random_walk, pagerank]}
