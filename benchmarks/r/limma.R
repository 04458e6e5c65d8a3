# Y: regions x samples. design: samples x terms, the exposure second.
library(limma)
scan <- function() topTable(eBayes(lmFit(Y, design)), coef = 2, number = Inf, sort.by = "none")
list(effect = scan()$logFC, seconds = best_seconds(scan))
