# mtl_shared; but pooled when mu is set, and over cross-validated domains unless the losses are weighted.
name: auto
