# Y: regions x samples. time, event: one a sample. covariates: samples x terms.
library(survival)
outcome <- Surv(time, event)
control <- coxph.control()
scan <- function() {
  apply(Y, 1, function(region) {
    fit <- coxph.fit(cbind(region, covariates), outcome, NULL, NULL, NULL, control, NULL, "efron", NULL, resid = FALSE)
    fit$coefficients[1]
  })
}
suppressWarnings(list(effect = scan(), seconds = best_seconds(scan)))
