slug: line
title: Models on the line
summary: A demo. Upload a model, and the site runs and times it on synthetic fabric that nobody downloads.
visibility: public
description: |
  The fabric is **synthetic**, but the entries are real models, and their latencies were measured on this machine.

  ## Things to try
  1. Log in as the participant, download the starter model from the track's *Data* tab, and submit it.
  2. Read its try on open images: the log, the timing and the drawn predictions.
  3. Log in as the organizer to see its run on the withheld images, which its team never does.
tracks:
  - slug: models
    title: Timed detection
    task: box
    dataset: loom-c
    entries: model
    metric: ap50
    max_latency_ms: 500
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
