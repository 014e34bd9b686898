# Trains and bundles both models. The Makefile includes this. docs/model-card.md says what DATA holds.
#     make model DATA=folder              # PASSES=1 tries the whole chain quickly
#     make bundle MODEL=runs/best/model.keras DATA=folder
.PHONY: model bundle

RUNS ?= runs
LABELLED = $(addprefix $(DATA)/,mastr1325 usvinland tampere varied-water)
PHOTOS = $(addprefix $(DATA)/,boat-photos/images small-boats/images)
BUNDLE = $(BIN)/python -m shorelinenet_export.bundle

# $(call train,NAME,PASSES,LEARNING_RATE,OPTIONS). All rounds share one cache of prepared frames and features.
train = mkdir -p $(RUNS)/cache $(RUNS)/$(1) && ln -sfn ../cache $(RUNS)/$(1)/cache && \
    $(BIN)/shoreline-train $(addprefix --data ,$(LABELLED)) --trust-masks --out $(RUNS)/$(1) \
    --epochs $(or $(PASSES),$(2)) --learning-rate $(3) $(4)
# A round that starts from another dwells on that one's errors.
from = --init $(RUNS)/$(1)/last.keras --forget

model: $(VENV)/.dev
	$(call train,first,165,0.01)
	$(call train,second,138,0.004,$(call from,first) --seed 2)
	$(call train,large,10,0.005,$(call from,second) --arch large)
	$(BIN)/python -m shorelinenet_train.commands.label_photos $(PHOTOS) --skip 'pond-buoys-*' \
	    --large $(RUNS)/large/last.keras --fast $(RUNS)/second/last.keras --out $(RUNS)/photos
	$(call train,taught,19,0.006,$(call from,second) --data $(RUNS)/photos --seed 3)
	$(call train,fast,41,0.0035,$(call from,taught) --data $(RUNS)/photos --seed 4)
	$(BUNDLE) $(RUNS)/large/last.keras $(LABELLED)
	$(BUNDLE) $(RUNS)/fast/last.keras $(LABELLED)

bundle: $(VENV)/.dev
	$(BUNDLE) $(MODEL) $(LABELLED)
