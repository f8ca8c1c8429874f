defaults:
  - treeshift_schema
  - _self_
  - pairing: partut_twittiro
  - method: auto
  - embedding: auto
  - recipe: auto
  - predict: auto
  - loss_weight: fixed
  - sampling_weight: paper
  - task_schedule: equal
  - auxiliary: none
  - encoder: built_in
  - metrics: none
  - seeds: one
  - cluster: none
  - override hydra/sweeper: treeshift

hydra:
  mode: MULTIRUN  # a single run is a sweep of one, so that it resumes and is skipped like any other
  job:
    name: train
  sweep:
    dir: ${out_dir}
    subdir: unplanned  # the sweeper names each run's directory
  help:
    app_name: treeshift-train
    header: |
      treeshift-train trains dependency parsers: one run, or with -m a sweep. For example:

        treeshift-train pairing=isdt_twittiro size=4000 w=0.9
        treeshift-train -m pairing=ewt_gum domain=fiction mu=0,0.1,0.35,1 workers=2
        treeshift-train +experiment=figure6

      Repeat a command to resume it. `treeshift plan` takes the same overrides and trains nothing.
