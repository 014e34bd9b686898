# Targets for the bundled model and for the boats' computers. The Makefile includes this.
VENV ?= .venv

.PHONY: bundle

# make bundle MODEL=runs/best/model.keras DATA=folder-that-holds-the-three-sets
bundle:
	$(VENV)/bin/python -m shorelinenet_export.bundle $(MODEL) $(addprefix $(DATA)/,mastr1325 usvinland tampere)
