# The R side of benchmarks/r_peers.py: load the inputs, run a script, save the list that it ends in.
# A file holds doubles: the number of dimensions, the dimensions, then the values by column.

best_seconds <- function(work, repeats = 3) {
  min(replicate(repeats, {
    started <- Sys.time()
    work()
    as.numeric(Sys.time() - started, units = "secs")
  }))
}

local({
  arguments <- commandArgs(trailingOnly = TRUE)
  folder <- arguments[2]
  for (path in list.files(folder, "[.]in$", full.names = TRUE)) {
    numbers <- readBin(path, "double", file.size(path) / 8)
    value <- numbers[-seq_len(numbers[1] + 1)]
    if (numbers[1] > 1) dim(value) <- numbers[1 + seq_len(numbers[1])]
    assign(tools::file_path_sans_ext(basename(path)), value, envir = globalenv())
  }
  results <- source(arguments[1])$value
  for (name in names(results)) {
    value <- results[[name]]
    shape <- if (is.null(dim(value)) && length(value) != 1) length(value) else dim(value)
    writeBin(as.double(c(length(shape), shape, value)), file.path(folder, paste0(name, ".out")))
  }
})
