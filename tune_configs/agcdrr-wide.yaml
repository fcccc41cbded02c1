# A longer search that also tries wider networks and more epochs. It suits a GPU:
#   graphclust tune agcdrr dblp --config agcdrr-wide
version: 1
method: agcdrr
trials: 200
seeds: 10
space:
  width: [256, 500, 1000]
  epochs: {low: 100, high: 400}
  lr: {low: 5.0e-5, high: 3.0e-3, log: true}
