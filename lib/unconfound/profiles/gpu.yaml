extends: workstation
description: CFT's headline experiment with the paper's own encoder and training step, with five seeds, for one GPU.
test_rows: final
jobs: 1

# The rows, the optimiser and the checkpoint rules are the workstation profile's.
cft:
  model: google-bert/bert-base-uncased
  sentence: pooler
  step: literal
  methods: [SFT0, SFT, SFT-last, SWA, WISE, CFT, CFT-adjusted]

chapters:
  - {notebook: 11_cft_adjustment, grid: {benchmark: [amazon_suffix, source, yelp_suffix]}, every_seed: true}
