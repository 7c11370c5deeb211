title: VISION, data-efficient defect segmentation
summary: Segment each defect, on every product, from few labelled images.
description: |
  The protocol of *VISION Datasets: A Benchmark for Vision-based InduStrial InspectiON*, Track 1. The score is half of
  mask AP plus half of AR at 100 predictions, and every subset weighs the same. Predict on all the hidden images:
  some are decoys that are never scored. AR ignores false alarms, so padding a file with low-scored guesses lifts the
  score; the AP column shows how much of it is precision.
tracks:
  - slug: segmentation
    title: Instance segmentation
    task: mask
    metric: vision
    columns: [ap, ar100, ap50]
    phases:
      - {slug: challenge, title: Challenge, daily_quota: 5, final_entries: 2}
