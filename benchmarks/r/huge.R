# S: a covariance matrix. alpha: the penalty, which huge always puts on the diagonal too.
library(huge)
fit <- NULL
seconds <- best_seconds(function() fit <<- huge(S, lambda = alpha, method = "glasso", verbose = FALSE), 2)
list(precision = as.matrix(fit$icov[[1]]), seconds = seconds)
