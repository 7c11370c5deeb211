title: LUSITANOv2, detection and one-class
summary: Find fabric defects with boxes, or from defect-free images alone.
description: |
  The protocol of *LUSITANOv2: A Real-World Dataset for Fabric Defect Detection in Active Textile Production*. Both
  tracks use the same images. Detection has one class and ranks by AP at an IoU of 0.5, with recall at the frame's
  border shown beside it. The one-class track trains on defect-free images and ranks by image AUROC.
tracks:
  - slug: detection
    title: Supervised detection
    task: box
    metric: ap50
    columns: [ap, precision, recall, border_recall, interior_recall]
    options: {class_agnostic: true}
    phases:
      - {slug: challenge, title: Challenge, daily_quota: 5}
  - slug: one-class
    title: One-class anomaly detection
    task: anomaly
    metric: image_auroc
    columns: [image_ap, image_f1, overkill_at_escape]
    phases:
      - {slug: challenge, title: Challenge, daily_quota: 5}
