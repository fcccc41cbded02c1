# Δ, the gap between the mean dissimilarity inside classes and between them, and the projections
# (Dalleau et al., IDA 2020, Table 2 and Figure 2). The random graph's two classes are arbitrary:
#   graphclust bench --config graphtrees-delta --out delta.md
version: 1
name: graphtrees-delta
seeds: 20
metrics: [delta]
data:
  - name: random
    blocks: {sizes: [150, 150], chances: [[0.2, 0.2], [0.2, 0.2]]}
  - name: sbm
    blocks:
      sizes: [300, 300, 300]
      chances: [[0.95, 0.55, 0.02], [0.55, 0.95, 0.55], [0.02, 0.55, 0.95]]
  - football
  - polbooks
  - email
methods:
  - method: graphtrees
    pictures: [projection]
