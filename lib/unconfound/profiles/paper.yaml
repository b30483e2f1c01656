description: Both papers' corpora, models, sizes and settings. It needs GPUs.
seeds: [0, 1, 2, 3, 4]
test_rows: final
precision: auto  # bf16 on a GPU that has it, as in HyPA's Table 4

hypa:  # Table 4. The paper gives no wording, λ grid or stopping rule: see docs/deviations.md
  corpus: civil_comments
  model: openai-community/gpt2
  rows: {train: 10000, validation: 5000, test: 5000}
  sizing: separate
  instruction: "Read this comment, and say whether it is toxic: yes or no.\n\n"
  template: "{text}\nToxic? Answer:"
  label_words: [" no", " yes"]
  prompt_length: 100
  max_length: 256
  task: &table_4
    {epochs: 100, batch_size: 8, learning_rate: 1.0e-3, warmup_steps: 10, linear_decay: true, evaluate_every: 40, patience: 50}
  confounder: *table_4
  lambdas: [-2, -1.6, -1.2, -1, -0.8, -0.6, -0.4, -0.2, 0, 0.2, 0.4, 0.6, 0.8, 1, 1.2, 1.6, 2]
  kappas: [0, 0.2, 0.4, 0.6, 0.8, 1]
  methods: [PA, LinPA, LinPA-plugged, HyPA]

cft:  # Section 6
  corpus: amazon_polarity
  model: google-bert/bert-base-uncased
  rows: {train: 8000, validation: 2000, test: 4000}
  sizing: separate
  boundaries: words
  max_length: 50
  step: literal
  precision: float32
  tuning: {epochs: 10, batch_size: 128, learning_rate: 5.0e-5, linear_decay: true, clip_norm: 1}
  frozen: {epochs: 10, batch_size: 128, learning_rate: 5.0e-4, linear_decay: true, clip_norm: 1}
  checkpoint: authors
  follow_fit: true
  methods: [SFT0, SFT, SFT-last, SFT-3x, SWA, WISE, CFT, CFT-N, CFT-C, CFT-Phi, CFT-adjusted]

ablations:
  hypa:
    anchor: [start]  # Figures 4a and 7
    model: &qwen [Qwen/Qwen3-0.6B, Qwen/Qwen3-1.7B]  # Figure 4b
    prompt_length: [50, 150]  # Figure 5
    coding: [swapped]
    confounder_mix: [balanced]
  linear_models: *qwen  # Figure 8
  baselines: [TA, HyTA, IRM, GroupDRO, IRM-prompt, GroupDRO-prompt]  # Figure 11
  cft:
    level: [2, 3]  # Figure 7
    rows.train: [6400, 8800]  # Figure 8: 4,000 and 5,500 a class, less the fifth that validates
    layer: [3, 6, 12]
    patches: [1, 5, 20]
    local: [text]
    head: [text]
    step: [one_pass]
  samples: [1, 5, 20]  # Figure 9

# SHAC and MIMIC ask for 70%, 10% and 20% of their rows, and each split then shrinks until its smallest cell suffices.
benchmarks:
  shac:
    hypa:
      corpus: shac
      rows: {train: 3080, validation: 440, test: 880}
      instruction: "Read this social history, and say whether the patient has ever used drugs: yes or no.\n\n"
      template: "{text}\nDrug use? Answer:"
  mimic:
    hypa:
      corpus: mimic
      rows: {train: 18116, validation: 2588, test: 5176}
      instruction: "Read this clinical note, and say whether the patient will die in hospital: yes or no.\n\n"
      template: "{text}\nDeath in hospital? Answer:"
  hate_speech:
    hypa:
      corpus: hate_speech
      rows: {train: 5311, validation: 758, test: 1517}  # what the authors' sampler gives at α = 0.2
      instruction: "Read this post from the internet, and say whether it is hate speech: yes or no.\n\n"
      template: "{text}\nHate speech? Answer:"
  civil_comments: {}
  amazon_reviews:
    hypa: &product_wording
      corpus: amazon_reviews
      instruction: "Read this product review, and say whether the product was great or terrible.\n\n"
      template: "{text} All in all, it was"
      label_words: [" terrible", " great"]
  amazon_suffix:
    cft: {min_count: 2}
  yelp_suffix:
    cft: {corpus: yelp_polarity}
  source:
    cft: {second_corpus: yelp_polarity}
  natural_contest:
    cft: {max_length: 320, tuning: {batch_size: 32}}  # the encoder sees all that the language model does
  amazon_contest:
    contest: {rows_from: cft}
    cft: {min_count: 2}
    hypa: *product_wording

chapters:
  - notebook: 06_prompt_arithmetic  # HyPA's Tables 1 and 2
    grid: &hypa_grid {benchmark: [shac, mimic, hate_speech, civil_comments, amazon_reviews], alpha: [0.2, 5.0]}
    every_seed: true
  - notebook: 11_cft_adjustment  # CFT's Tables 1-5 and Figures 4-6
    grid: {benchmark: [amazon_suffix, yelp_suffix, source]}
    every_seed: true
    seeds: &cft_seeds [1, 2, 3, 4, 5]
  - {notebook: 07_how_hypa_works, grid: *hypa_grid, every_seed: true}  # HyPA's Figures 2, 3, 6, 9 and 10
  - {notebook: 08_hypa_ablations, grid: *hypa_grid, every_seed: true}  # HyPA's Figures 4, 5, 7, 8 and 11
  - {notebook: 12_cft_ablations, grid: {benchmark: [amazon_suffix]}, every_seed: true, seeds: *cft_seeds}  # CFT's 7-9
  - {notebook: 13_head_to_head, grid: {benchmark: [natural_contest], alpha: [0.2]}, every_seed: true}  # in neither paper
  - {notebook: 13_head_to_head, grid: {benchmark: [amazon_contest]}, every_seed: true, seeds: *cft_seeds}
  - {notebook: 09_identification}  # CFT's Figures 1 and 2
  - {notebook: 10_cft_components, grid: {benchmark: [amazon_suffix]}, seeds: *cft_seeds}  # CFT's Figure 3
