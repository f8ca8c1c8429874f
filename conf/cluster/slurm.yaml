# @package _global_
# Job arrays through Hydra's submitit launcher. Set hydra.launcher.partition, .gpus_per_node and so on.
defaults:
  - override /hydra/launcher: submitit_slurm
hydra:
  launcher:
    name: treeshift
    timeout_min: 240
    cpus_per_task: 2
    mem_gb: 8
    array_parallelism: 64
    max_num_timeout: 20  # a run that outlasts its time limit is requeued, and resumes
    additional_parameters:
      requeue: true  # and so is one that is preempted
