title: Texture-adaptive, mAP at IoU 0.05
summary: Find long, faint warp and weft defects, whose width is too vague for a strict overlap.
description: |
  The protocol of *Texture-Adaptive Fabric Defect Detection via Dynamic Subspace Feature Extraction and Luminance
  Reconstruction*: mean average precision where a match needs an IoU of 0.05. That threshold is inferred from the
  paper's Table 4.
tracks:
  - slug: streaks
    title: Warp and weft defects
    task: box
    metric: ap
    columns: [best_f1, best_f1_precision, best_f1_recall]
    options: {iou_thresholds: [0.05]}
    phases:
      - {slug: challenge, title: Challenge, daily_quota: 5}
