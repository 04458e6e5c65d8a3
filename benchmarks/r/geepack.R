# value, sample, probe, region: one a cell, sorted by region and sample. design: samples x terms.
library(geepack)
scan <- function() {
  sapply(split(seq_along(value), region), function(cells) {
    terms <- cbind(model.matrix(~ 0 + factor(probe[cells])), design[sample[cells], ])
    tail(geese.fit(terms, value[cells], sample[cells], corstr = "exchangeable")$beta, 1)
  })
}
list(seconds = best_seconds(scan, 1))
