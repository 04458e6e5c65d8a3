# S: a covariance matrix. alpha: the penalty. Run once, since a fit can take minutes.
library(glasso)
fit <- NULL
seconds <- best_seconds(function() fit <<- glasso(S, alpha, penalize.diagonal = FALSE), 1)
list(precision = fit$wi, seconds = seconds)
