extends: workstation
description: Every method on the two cheap learners, at the papers' data sizes, with ten seeds.
seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
test_rows: final
leaderboard: {words: {}, embeddings: {}}
hypa: {rows: {test: 1517}}
cft: {corpus: amazon_polarity_sample}  # the easier sample, with titles

# A benchmark takes its rows from the section that contest.rows_from names. A corpus that is too small gives what it has.
benchmarks:
  amazon_suffix: {contest: {rows_from: cft}}
  source: {contest: {rows_from: cft}}
  yelp_suffix: {contest: {rows_from: cft}}
  hatexplain: {hypa: {corpus: hatexplain}}
  vader: {hypa: {corpus: vader, rows: {train: 2240, validation: 560, test: 1200}}}
  amazon_reviews_sample: {hypa: {corpus: amazon_reviews_sample}}
  movie_reviews: {hypa: {corpus: movie_reviews}}

chapters: []
