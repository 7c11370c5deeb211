title: RGBT-Textile, damage segmentation
summary: Give each pixel its class, from a colour and a thermal picture.
description: |
  The protocol of *Advancing Textile Damage Segmentation: A Novel RGBT Dataset and Thermal Frequency Normalization*:
  mean IoU over the classes, background included, with mean precision, recall and F1.
tracks:
  - slug: segmentation
    title: RGB-thermal segmentation
    task: semantic
    metric: miou
    columns: [mean_precision, mean_recall, mean_f1]
    phases:
      - {slug: challenge, title: Challenge, daily_quota: 5}
