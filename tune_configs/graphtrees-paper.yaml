# The settings of Dalleau et al., IDA 2020, over their twenty repeats:
#   graphclust run hvr --config graphtrees-paper
version: 1
method: graphtrees
seeds: 20
params: {structure_trees: 200, attribute_trees: 500, attribute_weight: 0.5, final: kmeans}
