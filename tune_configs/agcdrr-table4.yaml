# The ablations of Gong et al., IJCAI 2022 (Table 4). Published scores are in percent:
#   graphclust bench --config agcdrr-table4 --out table4.md
version: 1
name: agcdrr-table4
data: [acm, dblp, cite, amap]
seeds: 10
metrics: [acc, nmi, ari, f1]
reference: agcdrr
methods:
  - name: without min-max
    method: agcdrr
    params: {min_max: false}
    per_data: {cite: {lr: 1.0e-4}}
    published:
      acm: {acc: 92.0, nmi: 71.5, ari: 77.6, f1: 92.0}
      dblp: {acc: 64.8, nmi: 33.7, ari: 31.6, f1: 64.8}
      cite: {acc: 63.9, nmi: 39.9, ari: 40.2, f1: 60.8}
      amap: {acc: 73.4, nmi: 66.8, ari: 56.2, f1: 68.1}
  - name: without latent loss
    method: agcdrr
    params: {latent_weight: 0}
    per_data: {cite: {lr: 1.0e-4, edge_lr: 1.0e-3}}
    published:
      acm: {acc: 85.7, nmi: 59.2, ari: 63.8, f1: 85.6}
      dblp: {acc: 58.0, nmi: 29.5, ari: 30.1, f1: 51.8}
      cite: {acc: 61.0, nmi: 37.5, ari: 36.7, f1: 57.8}
      amap: {acc: 72.2, nmi: 69.2, ari: 56.3, f1: 65.3}
  - method: agcdrr
    per_data: {cite: {lr: 1.0e-4, edge_lr: 1.0e-3}}
    published:
      acm: {acc: 92.55, nmi: 72.89, ari: 79.08, f1: 92.55}
      dblp: {acc: 80.41, nmi: 49.77, ari: 55.39, f1: 79.9}
      cite: {acc: 68.32, nmi: 43.28, ari: 45.34, f1: 64.82}
      amap: {acc: 78.11, nmi: 72.21, ari: 61.15, f1: 72.72}
