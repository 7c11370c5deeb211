slug: fabric
title: Synthetic fabric inspection
summary: A demo. Find holes, stains and broken threads in generated woven fabric.
visibility: public
overall: {rule: mean_rank, tracks: [detection, segmentation, anomaly, semantic]}
description: |
  Everything here is for trying Flawboard out. The fabric is **synthetic**, and the teams are **simulated**: their
  predictions are the labels with mistakes added by chance. Only the texture-adaptive baseline is a real model.

  ## Things to try

  1. Open a track's board, and see which teams are statistically tied.
  2. Log in as the participant, and submit the sample file whose path was printed at the start.
  3. Open the practice run under *My submissions* for its report and its errors, image by image. Its
     *Slices* tab shows which loom it fails on.
  4. Log in as the organizer to see the private boards and the audit, and to train a baseline.
     Under *Suspect labels*, mend a few and see how the boards would move.
  5. As the organizer, open the Detection track's *Decision* tab: what each team would cost on a made-up line.
tracks:
  - slug: detection
    title: Detection
    task: box
    dataset: loom-a
    line:
      images_per_metre: 2
      speed: 45
      defect_share: 2%
      escape_cost: 40
      class_costs: {hole: 120}
      false_alarm_cost: 2
      currency: EUR
      max_escape_rate: 20%
    phases: [{slug: main, title: Main phase, daily_quota: 20}]
  - slug: segmentation
    title: Instance segmentation
    task: mask
    dataset: loom-a
    phases: [{slug: main, title: Main phase, daily_quota: 20}]
  - slug: anomaly
    title: Anomaly detection
    task: anomaly
    dataset: loom-a
    line:
      images_per_metre: 2
      speed: 45
      defect_share: 2%
      escape_cost: 40
      class_costs: {hole: 120}
      false_alarm_cost: 2
      currency: EUR
      max_escape_rate: 20%
    phases: [{slug: main, title: Main phase, daily_quota: 20}]
  - slug: semantic
    title: Semantic segmentation
    task: semantic
    dataset: loom-a
    phases: [{slug: main, title: Main phase, daily_quota: 20}]
  - slug: strips
    title: Detection on line-scan strips
    description: A second dataset, so that one model can be tested on both. See the challenge's *Transfer* page.
    task: box
    dataset: loom-b
    phases: [{slug: main, title: Main phase, daily_quota: 20}]
