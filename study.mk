# The study behind docs/reproduction.md. Each part skips the runs that docs/results/papers holds, and adds its own there.
WORKERS ?= 2
ISDT ?= pairing.large.release=2.6
# The second paper's lists of sentence ids: see docs/data.md.
FOLDS ?= folds
# The stand-in for PoSTWITA's training set: see docs/reproduction.md.
POSTWITA ?= pairing.small.train=postwita.conllu

STUDY := $(BIN)/treeshift-train -m done_in=docs/results/papers out_dir=$(RUNS)/study workers=$(WORKERS) threads=1
ITALIAN := $(STUDY) recipe=fast $(ISDT)
# Six epochs are 48,000 sentences, about what the second paper's runs see.
ENGLISH := $(STUDY) recipe=fast embedding=word_pos recipe.epochs=6
GENRES := $(ENGLISH) +experiment=striebel2024 folds_dir=$(FOLDS) fold=0
CURVES := $(ITALIAN) +experiment=figure3
WEIGHTS := $(ITALIAN) +experiment=figure6
define EXPORT
mkdir -p $(RUNS)/study
$(BIN)/treeshift export docs/results/papers $(RUNS)/study -o docs/results/papers
$(BIN)/python -m treeshift.analysis.study docs README.md docs/reproduction.md
endef
# The six pairings have an export of their own, since they read other tags and would change the labels of the papers' figures.
SIX := $(BIN)/treeshift-train -m done_in=docs/results/six-pairings out_dir=$(RUNS)/languages workers=$(WORKERS) threads=1
SIX_PAIRINGS := pairing=sequoia_rhapsodie,imst_atis,idt_twittirish,kgsd_ksl,porttinari_dantestocks,ssj_sst
ENCODER := $(SIX) recipe=accurate predict=trees size=4000 small_size=300 subset=random seed=10
define EXPORT_SIX
mkdir -p $(RUNS)/languages
$(BIN)/treeshift export docs/results/six-pairings $(RUNS)/languages -o docs/results/six-pairings
$(BIN)/python -m treeshift.analysis.study docs README.md docs/reproduction.md
endef
# Longer training has an export of its own too, so that its second fold stays out of the second paper's figures.
LONGER := $(BIN)/treeshift-train -m done_in=docs/results/longer-training out_dir=$(RUNS)/longer workers=$(WORKERS) threads=1
SECOND_FOLD := $(LONGER) recipe=fast embedding=word_pos +experiment=striebel2024 folds_dir=$(FOLDS) fold=1 recipe.epochs=6,18
EVERY_SECOND_W := w=0.1,0.2,0.3,0.4,0.5,0.6,0.7,0.8,0.9
MBERT := pairing.bert=google-bert/bert-base-multilingual-cased
POSTWITA_AS_SOURCE := $(subst pairing.small.,pairing.large.,$(POSTWITA)) pairing=postwita_twittiro
LOW_W := $(BIN)/treeshift-train -m done_in=docs/results/low-w out_dir=$(RUNS)/low-w workers=$(WORKERS) threads=1 \
  $(ISDT) +experiment=figure6 size=1000 seed=10
PARTS := $(addprefix study-,curves w mu mu-seeds postwita partut methods leakage network low-w bert languages recommended encoder longer panels)

.PHONY: study study-export study-figure $(PARTS)

study: $(PARTS) ## Train what docs/results/papers lacks of the study (about 80 core-hours in all)

study-export: $(READY) ## Add the study's finished runs to docs/results/papers and its page, as after a stopped part
	$(EXPORT)

study-figure: $(READY) ## Redraw the docs' figures from docs/results/papers
	$(BIN)/treeshift figures docs/results/papers --only 'large=isdt small=twittiro embedding=word_pos variant=null' \
	  --only 'folds=authors method=pooled seed=10' --published -o $(FIGURES)/docs
	cp $(FIGURES)/docs/sizes-*.png docs/curves.png
	cp $(FIGURES)/docs/weights-*.png docs/weights.png
	cp $(FIGURES)/docs/mu-*.png docs/mu.png
	$(BIN)/treeshift figures docs/results/six-pairings -o $(FIGURES)/pairings
	for kind in w mu; do cp $(FIGURES)/pairings/across-$$kind-*.png docs/across-$$kind.png; done

study-curves: $(READY)
	$(CURVES) embedding=word_pos size=1000,4000
	$(CURVES) embedding=word_pos size=2000,8000,full seed=10
	$(CURVES) embedding=word size=1000
	$(CURVES) embedding=word_pos_bert size=1000 $(MBERT)
	$(CURVES) size=2000 seed=10 $(MBERT)
	$(EXPORT)

study-mu: $(READY)
	$(GENRES)
	$(EXPORT)

# Each genre's value is the one that study-mu chose on dev. For answers, that is the baseline itself.
study-mu-seeds: $(READY)
	$(GENRES) seed=20,30 mu=0.1,0.35 domain=email,conversation
	$(GENRES) seed=20,30 mu=0.1,0.45 domain=whow
	$(GENRES) seed=20,30 mu=0.1,0.5 domain=weblog,vlog
	$(GENRES) seed=20,30 mu=0.1,0.55 domain=fiction,interview
	$(GENRES) seed=20,30 mu=0.1,0.6 domain=reviews
	$(GENRES) seed=20,30 mu=0.1,0.65 domain=newsgroup
	$(GENRES) seed=10,20,30 mu=0 domain=fiction
	$(GENRES) seed=10,20,30 mu=0.35 domain=fiction sampling_weight.favour=interview
	$(EXPORT)

study-w: $(READY)
	$(WEIGHTS) size=1000,2000
	$(WEIGHTS) size=4000 seed=10
	$(WEIGHTS) size=full $(EVERY_SECOND_W) seed=10
	$(WEIGHTS) size=4000,full w=0.9
	$(EXPORT)

study-postwita: $(READY)
	$(ITALIAN) $(POSTWITA) +experiment=figure7 size=1000,2000 seed=10
	$(ITALIAN) $(POSTWITA) +experiment=figure4 embedding=word_pos method=stl_small,mtl_shared seed=10
	$(ITALIAN) $(POSTWITA) +experiment=figure4 embedding=word_pos method=stl_small,mtl_shared size=1000,4000
	$(ITALIAN) $(POSTWITA) +experiment=figure4 embedding=word,word_pos_bert size=1000 seed=10 $(MBERT)
	$(ITALIAN) $(POSTWITA) +experiment=figure7 size=4000 $(EVERY_SECOND_W) seed=10
	$(ITALIAN) $(POSTWITA) +experiment=figure7 size=full w=0.9 seed=10
	$(STUDY) recipe=fast +experiment=figure8,table3 $(POSTWITA_AS_SOURCE) seed=10
	$(EXPORT)

study-partut: $(READY)
	$(ITALIAN) +experiment=figure8 pairing=isdt_partut size=1000 method=stl_small,mtl_shared
	$(ITALIAN) +experiment=figure8 pairing=isdt_partut size=4000,full method=mtl_shared seed=10
	$(EXPORT)

study-methods: $(READY)
	$(ITALIAN) +experiment=methods pairing=isdt_twittiro size=2000
	$(EXPORT)

study-leakage: $(READY)
	$(ENGLISH) +experiment=leakage
	$(EXPORT)

study-network: $(READY)
	$(STUDY) recipe=dakota2021 method=stl_small
	$(STUDY) $(ISDT) +experiment=figure6 size=1000 seed=10 w=0.1,0.5,0.9,null
	$(EXPORT)

# These runs change their recipes, so an export of their own keeps them out of the curves and the verdicts.
study-low-w: $(READY)
	$(LOW_W) w=0.1,0.6 recipe=fast recipe.weight_decay=0.17,0
	$(LOW_W) w=0.1,0.6 recipe=fast recipe.arc_dim=500 recipe.label_dim=100
	$(LOW_W) w=0.1,0.6 recipe=fast recipe.weight_decay=0 recipe.epochs=80
	$(LOW_W) w=0.1,0.6 recipe.lstm_layers=2 recipe.lstm_hidden=128 recipe.arc_dim=115 recipe.label_dim=33 max_updates=4000
	mkdir -p $(RUNS)/low-w
	$(BIN)/treeshift export docs/results/low-w $(RUNS)/low-w -o docs/results/low-w
	$(EXPORT)

study-bert: $(READY)
	$(STUDY) +experiment=striebel2024 folds_dir=$(FOLDS) domain=fiction fold=0 mu=0.45
	$(EXPORT)

study-languages: $(READY)
	$(SIX) +experiment=languages
	$(EXPORT_SIX)

# A domain embedding with mu = 0.3 is the best of the combinations on dev, and is what method=recommended trains.
study-recommended: $(READY)
	$(SIX) +experiment=combinations seed=10
	$(SIX) $(SIX_PAIRINGS) recipe=fast embedding=word_pos embedding.tags=upos size=4000 small_size=300 subset=random method=domain_embedding mu=null,0.3 seed=10,20,30
	$(EXPORT_SIX)

# Each pairing's values are those that study-languages chose on dev.
study-encoder: $(READY)
	$(ENCODER) method=mtl_shared w=null,0.3 pairing=imst_atis
	$(ENCODER) method=mtl_shared w=null,0.6 pairing=sequoia_rhapsodie
	$(ENCODER) method=mtl_shared w=null,0.7 pairing=idt_twittirish,ssj_sst
	$(ENCODER) method=mtl_shared w=null,0.8 pairing=porttinari_dantestocks
	$(ENCODER) method=mtl_shared w=null,0.9 pairing=kgsd_ksl
	$(ENCODER) method=pooled mu=null,0.3 pairing=porttinari_dantestocks,ssj_sst
	$(ENCODER) method=pooled mu=null,0.5 pairing=sequoia_rhapsodie,idt_twittirish
	$(ENCODER) method=pooled mu=null,0.7 pairing=kgsd_ksl
	$(ENCODER) method=pooled mu=null,0.8 pairing=imst_atis
	$(ENCODER) method=domain_embedding mu=null,0.3 $(SIX_PAIRINGS)
	$(EXPORT_SIX)

# The values of mu are those of study-mu-seeds.
study-longer: $(READY)
	$(LONGER) +experiment=convergence
	$(SECOND_FOLD) mu=0.1,0.35 domain=email,conversation
	$(SECOND_FOLD) mu=0.1,0.45 domain=whow
	$(SECOND_FOLD) mu=0.1,0.5 domain=weblog,vlog
	$(SECOND_FOLD) mu=0.1,0.55 domain=fiction,interview
	$(SECOND_FOLD) mu=0.1,0.6 domain=reviews
	$(SECOND_FOLD) mu=0.1,0.65 domain=newsgroup
	mkdir -p $(RUNS)/longer
	$(BIN)/treeshift export docs/results/longer-training $(RUNS)/longer -o docs/results/longer-training
	$(EXPORT)

# One seed at every remaining point of the first paper's Italian figures, whose curves for ISDT alone are Figure 3's.
# The last run is the weighted one of Table 3.
study-panels: $(READY)
	$(CURVES) seed=10 $(MBERT)
	$(ITALIAN) $(POSTWITA) +experiment=figure4 method=stl_small,mtl_unshared,mtl_shared seed=10 $(MBERT)
	$(ITALIAN) $(POSTWITA) +experiment=figure7 size=full $(EVERY_SECOND_W) seed=10
	$(ITALIAN) +experiment=figure8 pairing=isdt_partut method=stl_small,mtl_unshared,mtl_shared seed=10
	$(ITALIAN) +experiment=figure6 pairing=isdt_partut size=full w=0.9 seed=10
	$(EXPORT)
