# GraphTrees against Louvain and MCL, with the t-test (Dalleau et al., IDA 2020, Table 3):
#   graphclust bench --config graphtrees-communities --out communities.md
version: 1
name: graphtrees-communities
seeds: 20
metrics: [nmi]
reference: graphtrees
data:
  - name: sbm
    blocks:
      sizes: [300, 300, 300]
      chances: [[0.95, 0.55, 0.02], [0.55, 0.95, 0.55], [0.02, 0.55, 0.95]]
  - football
  - polbooks
  - email
methods: [graphtrees, louvain, mcl]
