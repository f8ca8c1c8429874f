# The last folder is where treeshift was installed when this project was made.
export PATH := $(PATH):@BIN@
EXPERIMENT ?= main
WORKERS ?= 1

.PHONY: all sweep figures report

all: sweep figures

# Finished runs are skipped, so repeat it after any change. Further overrides go into ARGS.
sweep:
	treeshift-train -m --config-dir conf +experiment=$(EXPERIMENT) workers=$(WORKERS) $(ARGS)

figures:
	treeshift figures runs --spec figures.yaml -o figures

report:
	treeshift report runs -o figures/report.html
