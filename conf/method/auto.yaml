# mtl_shared; but pooled with a sampler such as mu's, or over cross-validated domains, unless the losses are weighted.
name: auto
