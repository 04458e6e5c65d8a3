# X: probes x samples, in genome order. chrom: a code for each probe.
suppressMessages(library(DNAcopy))
set.seed(1)
found <- segment(smooth.CNA(CNA(X, chrom, seq_along(chrom), presorted = TRUE)), verbose = 0)$output
starts <- matrix(0, nrow(X), ncol(X))
starts[cbind(found$loc.start, match(found$ID, unique(found$ID)))] <- 1
list(starts = starts)
