slug: finished
title: A finished challenge
summary: A demo of what lasts. Its final boards are frozen, and it stays open as a benchmark.
visibility: public
overall: {rule: mean_rank}
description: |
  The fabric is **synthetic**, and the teams are **simulated**.

  ## Things to try
  1. Open *Overall*, and follow the link to its frozen board for the BibTeX and the badge.
  2. Open a track. Its permanent phase takes new entries, with the final board frozen below.
  3. Log in as the organizer. Under *Manage*, download the results pack, and under *Lasting benchmark*, the archive.
tracks:
  - {slug: detection, title: Detection, task: box, dataset: loom-d, phases: [{slug: final, title: Final phase}]}
  - {slug: segmentation, title: Segmentation, task: mask, dataset: loom-d, phases: [{slug: final, title: Final phase}]}
